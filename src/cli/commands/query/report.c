// `memtrace report`.
#include "analysis/time/growth.h"
#include "analysis/time/peak.h"
#include "base/text/units.h"
#include "cli/commands/query/group.h"
#include "cli/commands/query/leaks.h"
#include "cli/query.h"
#include "cli/text/run.h"
#include "cli/text/sites.h"
#include "cli/text/terminal.h"
#include "engine/json/answers.h"

enum { TEXT_ROWS = 5, MINOR_TEXT_ROWS = 3 };

enum section { PEAK, LIVE, GROWING, ALLOCATIONS, TEMPORARY, REALLOC_CHAINS, SECTION_COUNT };

static const struct {
    const char *key, *heading;
    enum tree_order text_order;
} SECTIONS[SECTION_COUNT] = {
    [PEAK] = {"peak", "At the peak", ORDER_BY_BYTES},
    [LIVE] = {"live", "Live at the end", ORDER_BY_BYTES},
    [GROWING] = {"growing", "Growing all through the run", ORDER_BY_BYTES},
    [ALLOCATIONS] = {"allocations", "Most allocations", ORDER_BY_COUNT},
    [TEMPORARY] = {"temporary", "Temporary, freed at once", ORDER_BY_COUNT},
    [REALLOC_CHAINS] = {"realloc_chains", "Grown by realloc again and again", ORDER_BY_COUNT},
};

struct report {
    struct peak peak;
    struct tally sections[SECTION_COUNT];
    struct tally uncertain; // Live at the end, but perhaps only because a free was lost.
    const struct snapshot_entry *snapshot; // The last, or NULL.
    struct leaks leaks;
    struct findings findings;
    struct axes site_axes;
};

static void report_free(struct report *report) {
    for (size_t section = 0; section < SECTION_COUNT; section++)
        tally_free(&report->sections[section]);
    tally_free(&report->uncertain);
    leaks_free(&report->leaks);
    findings_free(&report->findings);
}

static bool gather_leaks(struct report *report, const struct query *query, struct error *err) {
    if (query->trace->snapshots.count == 0)
        return true;
    CLEANUP(suppressions_free) struct suppressions rules = {0};
    report->snapshot = array_last(&query->trace->snapshots);
    report->leaks.all.keys = axes_keys(&query->axes) | KEY_SITE;
    return leaks_of_query(&report->leaks, query, report->snapshot, &rules, err);
}

static bool gather(struct report *report, const struct query *query, struct error *err) {
    const struct trace *trace = query->trace;
    struct selection filtered = query->filters.selection;
    if (!peak_find(trace, query->filters.heaps, &report->peak, err))
        return false;
    struct selection selections[SECTION_COUNT] = {
        [PEAK] = selection_live_at(filtered, report->peak.position),
        [LIVE] = selection_live_at(filtered, trace->positions.to)};
    selections[ALLOCATIONS] = selections[TEMPORARY] = selections[REALLOC_CHAINS] =
        selection_made_in(filtered, trace);
    selections[TEMPORARY].only_temporary = selections[REALLOC_CHAINS].only_regrown = true;
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        struct tally *tally = &report->sections[section];
        tally->keys = axes_keys(&query->axes) | KEY_SITE;
        if (section == GROWING ? !growth_find(trace, &filtered, tally, err)
                               : !tally_add(tally, trace, &selections[section], err))
            return false;
    }
    struct selection uncertain = selections[LIVE];
    uncertain.born.to = min_u64(uncertain.born.to, trace_uncertain_until(trace));
    return tally_add(&report->uncertain, trace, &uncertain, err) &&
           gather_leaks(report, query, err) &&
           (catalog_sample_bytes(&trace->catalog) ||
            findings_make(&report->findings, trace, &query->filters, query_top(query, TEXT_ROWS),
                          err));
}

static bool print_json(const struct report *report, struct query *query, struct error *err) {
    struct json_writer *json = &query->json;
    json_begin_object(json, NULL);
    if (!json_info(json, "info", query->trace, err))
        return false;
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        // Growth is found by site, so it has nothing to say along other axes.
        struct tree_options options = query->tree;
        if (section == GROWING && axes_keys(&query->axes) != KEY_SITE)
            options.axes = &report->site_axes;
        json_tree(json, SECTIONS[section].key, &query->namer, &report->sections[section], options);
    }
    if (report->snapshot)
        json_tree(json, "leaked", &query->namer, &report->leaks.all, query->tree);
    else
        json_null(json, "leaked");
    json_findings(json, "findings", query->trace, &query->namer, &report->findings);
    json_end_object(json);
    return true;
}

static void print_findings(const struct report *report, struct query *query) {
    const struct findings *findings = &report->findings;
    if (catalog_sample_bytes(&query->trace->catalog)) {
        terminal_print_heading("\nA sample cannot show temporary blocks or misuse of a heap");
        return;
    }
    if (findings->total == 0) {
        terminal_print_heading("\nNo misuse of a heap was found");
        return;
    }
    terminal_print_heading("\n%s finding%s; `memtrace findings` shows the stacks",
                           format_count(findings->total).text, plural(findings->total));
    array_each (finding, &findings->kept) {
        printf("  %s%s%s at %s", terminal_style(stdout, STYLE_ERROR),
               finding_kind_phrase(finding->kind), terminal_style(stdout, STYLE_PLAIN),
               format_seconds(finding->time_ns).text);
        const struct call *call = frame_names_innermost(&query->namer.names, finding->stack);
        if (call) {
            fputs(" in ", stdout);
            text_print_call(namer_text(&query->namer, call->name),
                            catalog_text(&query->trace->catalog, call->file), call->line, 0);
        }
        putchar('\n');
    }
}

static void print_section(const struct report *report, struct query *query, enum section section) {
    const struct tally *tally = &report->sections[section];
    struct amount total = tally_total(tally), uncertain = tally_total(&report->uncertain);
    if (section > LIVE && total.bytes == 0 && total.count == 0)
        return;
    CLEANUP(memory_cleanup)
    char *when =
        section == PEAK ? memory_format(" (%s)", format_seconds(report->peak.time_ns).text) : NULL;
    terminal_print_heading("\n%s%s: %s in %s block%s", SECTIONS[section].heading, when ? when : "",
                           format_size(total.bytes).text, format_count(total.count).text,
                           plural(total.count));
    if (section == LIVE && uncertain.count)
        printf("  Events are missing, so %s in %s of these may in truth have been freed.\n",
               format_size(uncertain.bytes).text, format_count(uncertain.count).text);
    struct tree_options options = query->tree;
    options.order = SECTIONS[section].text_order;
    options.top =
        query_top(query, section <= LIVE || section == ALLOCATIONS ? TEXT_ROWS : MINOR_TEXT_ROWS);
    if (query_has_grouping(query) && section != GROWING)
        text_tree_print(&query->namer, tally, options, options.top == 0);
    else
        text_sites_print(&query->namer, tally, options.order, options.top);
}

static void print_leaks(const struct report *report, struct query *query) {
    struct amount leaked = tally_total(&report->leaks.all),
                  live = tally_total(&report->sections[LIVE]);
    if (!report->snapshot) {
        if (live.count && query->trace->gaps.count == 0 &&
            !catalog_sample_bytes(&query->trace->catalog))
            puts("  To tell which of these leaked, record with --snapshot exit.");
        return;
    }
    terminal_print_heading("\nLeaked, with no pointer left at %s: %s in %s block%s",
                           format_seconds(report->snapshot->time_ns).text,
                           format_size(leaked.bytes).text, format_count(leaked.count).text,
                           plural(leaked.count));
    struct tree_options options = query->tree;
    options.top = query_top(query, TEXT_ROWS);
    if (query_has_grouping(query))
        text_tree_print(&query->namer, &report->leaks.all, options, options.top == 0);
    else
        text_sites_print(&query->namer, &report->leaks.all, ORDER_BY_BYTES, options.top);
}

bool command_report(struct query *query, struct error *err) {
    CLEANUP(report_free) struct report report = {.site_axes = {{{AXIS_HEAP}, {AXIS_STACK}}, 2}};
    if (!gather(&report, query, err))
        return false;
    if (query->is_json)
        return print_json(&report, query, err);
    text_print_run(query->trace);
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        print_section(&report, query, section);
        if (section == LIVE)
            print_leaks(&report, query);
    }
    print_findings(&report, query);
    return true;
}
