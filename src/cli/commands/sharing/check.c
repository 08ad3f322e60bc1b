// `memtrace check`.
#include "analysis/compare/budget.h"
#include "analysis/compare/verdict_text.h"
#include "base/os/file.h"
#include "cli/commands/sharing/group.h"
#include "cli/query_on.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"
#include "engine/json/verdicts.h"
#include "export/destination.h"
#include "export/junit.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

enum { EXIT_OVER_LIMIT = 3, MOST_GROUPS_SHOWN_WHOLE = 20 };

struct check {
    struct arguments unfiltered; // Filters belong to the rules, which say when they match nothing.
    ARRAY(struct budget) budgets;
    rule_list rules;
    struct suppressions suppressions;
    struct destination junit;
    struct gate_trace baseline;
    bool has_passed;
};

static void check_free(struct check *check) {
    array_each (budget, &check->budgets)
        budget_free(budget);
    array_free(&check->budgets);
    array_free(&check->rules);
    suppressions_free(&check->suppressions);
    destination_free(&check->junit);
}

static bool misused(const char *cause, const char *remedy, struct error *err) {
    error_usage(err, "%s", cause);
    return error_add_hint(err, "%s", remedy);
}

static bool read_flags(struct check *check, const struct arguments *arguments, struct error *err) {
    static const struct {
        enum option option;
        enum rule_kind kind;
        bool takes_moment;
    } flags[] = {{OPTION_MAX_PEAK, RULE_PEAK, false},
                 {OPTION_MAX_LIVE, RULE_LIVE, true},
                 {OPTION_MAX_LEAKED, RULE_LEAKED, true},
                 {OPTION_MAX_FINDINGS, RULE_FINDINGS, false},
                 {OPTION_MAX_GROWTH, RULE_GROWTH, true}};
    const char *at = arguments_text(arguments, OPTION_AT, NULL);
    bool is_moment_used = false;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const char *limit = arguments_text(arguments, flags[i].option, NULL);
        struct rule rule = {flags[i].kind, .at = flags[i].takes_moment ? at : NULL};
        if (!limit)
            continue;
        if ((rule.kind == RULE_GROWTH && !arguments_measure(arguments, &rule.measure, err)) ||
            !rule_parse_limit(&rule, limit, err))
            return false;
        is_moment_used |= flags[i].takes_moment;
        array_push(&check->rules, rule);
    }
    if (at && !is_moment_used)
        return misused("--at goes with --max-live, --max-leaked or --max-growth",
                       "in a budget, give the rule \"at\" or \"to\"", err);
    return !arguments_has(arguments, OPTION_MEASURE) ||
           arguments_has(arguments, OPTION_MAX_GROWTH) ||
           misused("--measure goes with --max-growth", "add that, or leave it out", err);
}

static void hand_filters_to_rules(struct check *check, const struct arguments *arguments) {
    const text_array *values = arguments->values;
    struct filter_texts filters = {.heaps = values[OPTION_HEAP],
                                   .threads = values[OPTION_THREAD],
                                   .scopes = values[OPTION_SCOPE],
                                   .functions = values[OPTION_IN]};
    filters.min_size = arguments_text(arguments, OPTION_MIN_SIZE, NULL);
    filters.max_size = arguments_text(arguments, OPTION_MAX_SIZE, NULL);
    filters.allocated = arguments_text(arguments, OPTION_ALLOCATED, NULL);
    filters.freed = arguments_text(arguments, OPTION_FREED, NULL);
    array_each (rule, &check->rules)
        rule_inherit_filters(rule, &filters);
    for (enum option option = OPTION_HEAP; option <= OPTION_FREED; option++)
        check->unfiltered.values[option] = (text_array){0};
}

static bool read_rules(struct check *check, const struct arguments *arguments, struct error *err) {
    if (!read_flags(check, arguments, err))
        return false;
    array_each (path, &arguments->values[OPTION_BUDGET]) {
        array_push(&check->budgets, (struct budget){0});
        struct budget *budget = array_last(&check->budgets);
        if (!budget_read(budget, *path, err))
            return false;
        array_each (rule, &budget->rules)
            array_push(&check->rules, *rule);
    }
    array_each (path, &arguments->values[OPTION_SUPPRESSIONS])
        if (!suppressions_read(&check->suppressions, *path, err))
            return false;
    hand_filters_to_rules(check, arguments);
    bool limits_growth = false, has_baseline = arguments_has(arguments, OPTION_BASELINE);
    array_each (rule, &check->rules)
        limits_growth |= rule->kind == RULE_GROWTH;
    if (limits_growth != has_baseline)
        return has_baseline ? misused("nothing is compared with the baseline",
                                      "add a limit, such as --max-growth 5%", err)
                            : misused("a limit on growth needs an earlier run to compare with",
                                      "add --baseline TRACE", err);
    return check->rules.count ||
           misused("`memtrace check` was given no limit",
                   "add one, such as --max-peak 512MiB, --max-findings 0 or --budget FILE", err);
}

static void print_verdict(const struct verdict *verdict, const struct query *query) {
    CLEANUP(memory_cleanup) char *summary = verdict_summary(verdict);
    printf("%s%s%s  ", terminal_style(stdout, verdict->has_passed ? STYLE_ACCENT : STYLE_ERROR),
           verdict->has_passed ? "pass" : "FAIL", terminal_style(stdout, STYLE_PLAIN));
    terminal_put_text(stdout, verdict->title, 0);
    fputs(": ", stdout);
    terminal_put_text(stdout, summary, 0);
    putchar('\n');
    if (verdict->has_passed)
        return;
    struct tree_options options = query->tree;
    if (!arguments_has(query->arguments, OPTION_SORT_TREE))
        options.order = verdict_order(verdict);
    if (verdict->problem) {
        fputs("      ", stdout);
        terminal_put_text(stdout, verdict->problem->hint, 0);
        putchar('\n');
    } else {
        // Against a limit of nothing, a small stack is as much to blame as a large one.
        bool is_whole =
            verdict->limit == 0 && verdict->tally->groups.count <= MOST_GROUPS_SHOWN_WHOLE;
        text_tree_print(verdict->namer, verdict->tally, options,
                        is_whole || query_top(query, 1) == 0);
    }
    putchar('\n');
}

static void print_warnings(const struct gate *gate) {
    const char *last = "";
    array_each (verdict, &gate->verdicts) {
        const struct error *warning = (*verdict)->warning;
        if (warning && strcmp(warning->message, last) != 0)
            terminal_print_warning(warning);
        last = warning ? warning->message : last;
    }
}

static void print_text(const struct gate *gate, const struct query *query) {
    size_t count = gate->verdicts.count;
    array_each (verdict, &gate->verdicts)
        print_verdict(*verdict, query);
    if (gate->failures)
        terminal_print_heading("%zu of %zu rule%s failed", gate->failures, count, plural(count));
    else
        terminal_print_heading("%zu rule%s passed", count, plural(count));
}

static bool judge(struct query *query, void *context, struct error *err) {
    struct check *check = context;
    const struct arguments *arguments = query->arguments;
    CLEANUP(gate_free)
    struct gate gate = {{query->trace, &query->namer},
                        check->baseline,
                        &query->axes,
                        &check->suppressions,
                        arguments_has(arguments, OPTION_ALLOW_INCOMPLETE)};
    if (!gate_judge(&gate, &check->rules, err))
        return false;
    if (query->is_json) {
        json_verdicts(&query->json, NULL, &gate, query->tree,
                      arguments_has(arguments, OPTION_SORT_TREE));
        putchar('\n');
    } else {
        print_text(&gate, query);
    }
    print_warnings(&gate);
    check->has_passed = gate.failures == 0;
    if (!check->junit.stream)
        return true;
    junit_write(check->junit.stream, &gate);
    return destination_commit(&check->junit, err);
}

static bool open_run(struct check *check, struct error *err) {
    return query_run_on(&check->unfiltered,
                        (struct query_on){check->unfiltered.operands.items[0], judge, check,
                                          check->baseline.trace != NULL},
                        err);
}

static bool take_baseline(struct query *query, void *context, struct error *err) {
    struct check *check = context;
    check->baseline = (struct gate_trace){query->trace, &query->namer};
    return open_run(check, err);
}

static bool is_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool open_junit(struct check *check, const struct arguments *arguments, struct error *err) {
    const char *path = arguments_text(arguments, OPTION_JUNIT, NULL);
    if (!path)
        return true;
    bool is_input = is_same_file(path, arguments->operands.items[0]) ||
                    is_same_file(path, arguments_text(arguments, OPTION_BASELINE, ""));
    array_each (budget, &arguments->values[OPTION_BUDGET])
        is_input |= is_same_file(path, *budget);
    if (is_input || strcmp(path, "-") == 0)
        return misused("--junit needs a file of its own", "name one, such as --junit memory.xml",
                       err);
    signal(SIGXFSZ, SIG_IGN); // A file size limit is then an error that can be explained.
    return destination_open(&check->junit, path, COMPRESSION_NONE, err);
}

int command_check(const struct arguments *arguments) {
    CLEANUP(check_free) struct check check = {*arguments};
    const char *baseline = arguments_text(arguments, OPTION_BASELINE, NULL);
    struct error err, unreported;
    if (open_junit(&check, arguments, &err) && read_rules(&check, arguments, &err) &&
        (baseline ? query_run_on(&check.unfiltered,
                                 (struct query_on){baseline, take_baseline, &check, true}, &err)
                  : open_run(&check, &err)))
        return check.has_passed ? EXIT_SUCCESS : EXIT_OVER_LIMIT;
    terminal_print_error(&err);
    if (check.junit.stream) {
        junit_write_error(check.junit.stream, arguments->operands.items[0], &err);
        destination_commit(&check.junit, &unreported);
    }
    return err.kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
