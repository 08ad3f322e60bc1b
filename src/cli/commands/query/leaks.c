// `memtrace leaks`.
#include "cli/commands/query/leaks.h"

#include "base/text/units.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"
#include "engine/json/answers.h"

enum { TEXT_ROWS = 10 };

bool leaks_of_query(struct leaks *leaks, const struct query *query,
                    const struct snapshot_entry *entry, struct suppressions *rules,
                    struct error *err) {
    array_each (path, &query->arguments->values[OPTION_SUPPRESSIONS])
        if (!suppressions_read(rules, *path, err))
            return false;
    if (!leaks_find(leaks, query->trace, entry, &query->filters.selection, rules, err))
        return false;
    if (query->trace->gaps.count && query->trace->gaps.items[0].from_ns <= entry->time_ns) {
        struct error warning;
        error_set(&warning, "events before the snapshot were lost, so some leaks may be false");
        terminal_print_warning(&warning);
    }
    return true;
}

static void print_amount(const char *label, struct amount amount) {
    terminal_print_heading("%s: %s in %s block%s", label, format_size(amount.bytes).text,
                           format_count(amount.count).text, plural(amount.count));
}

static void print_text(struct query *query, const struct leaks *leaks, size_t shown,
                       const struct suppressions *rules) {
    static const char *const labels[] = {[LEAK_DIRECT] = "\nDirect leaks",
                                         [LEAK_INDIRECT] = "\nIndirect leaks, held only by those",
                                         [LEAK_SUPPRESSED] = "\nSuppressed, with what they hold"};
    // By rank and not by share, since a small leak matters beside a large one.
    struct tree_options options = query->tree;
    options.top = query_top(query, TEXT_ROWS);
    for (size_t kind = 0; kind < COUNT_OF(labels); kind++) {
        struct amount amount = tally_total(&leaks->kinds[kind]);
        if (!amount.count || (shown < COUNT_OF(labels) && shown != kind))
            continue;
        print_amount(labels[kind], amount);
        if (kind != LEAK_SUPPRESSED || shown == kind)
            text_tree_print(&query->namer, &leaks->kinds[kind], options, options.top == 0);
    }
    if (rules->rules.count)
        terminal_print_heading("\nWhat each rule matched");
    array_each (rule, &rules->rules) {
        printf("%12s %12s  leak:", format_size(rule->used.bytes).text,
               format_count(rule->used.count).text);
        terminal_put_text(stdout, rule->pattern, 0);
        putchar('\n');
    }
}

bool command_leaks(struct query *query, struct error *err) {
    static const char *const kinds[] = {[LEAK_DIRECT] = "direct",
                                        [LEAK_INDIRECT] = "indirect",
                                        [LEAK_SUPPRESSED] = "suppressed",
                                        NULL};
    size_t shown = LEAK_KIND_COUNT;
    struct moment at;
    const struct snapshot_entry *entry;
    CLEANUP(suppressions_free) struct suppressions rules = {0};
    CLEANUP(leaks_free) struct leaks leaks = {.all.keys = axes_keys(&query->axes)};
    if (!arguments_choice(query->arguments, OPTION_LEAK_KIND, kinds, &shown, err) ||
        !query_moment(query, arguments_text(query->arguments, OPTION_AT, "end"), &at, err) ||
        !(entry = snapshot_before(query->trace, at, err)) ||
        !leaks_of_query(&leaks, query, entry, &rules, err))
        return false;
    if (query->is_json) {
        json_tree(&query->json, NULL, &query->namer,
                  shown < LEAK_KIND_COUNT ? &leaks.kinds[shown] : &leaks.all, query->tree);
        return true;
    }
    CLEANUP(memory_cleanup)
    char *label = memory_format("Leaked at %s", format_seconds(entry->time_ns).text);
    print_amount(label, tally_total(&leaks.all));
    print_text(query, &leaks, shown, &rules);
    return true;
}
