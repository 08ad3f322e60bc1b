// `memtrace diff`.
#include "analysis/compare/merger.h"
#include "analysis/objects/micropython/detect.h"
#include "base/os/file.h"
#include "base/text/units.h"
#include "cli/commands/graph/group.h"
#include "cli/commands/sharing/group.h"
#include "cli/query_on.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"
#include "engine/json/answers.h"

#include <string.h>
#include <unistd.h>

struct side {
    struct query *query;
    struct moment at;
    struct tally tally;
};

struct diff {
    const struct arguments *arguments;
    enum measure measure;
    const struct side *before;
};

static void side_free(struct side *side) {
    tally_free(&side->tally);
}

static bool side_read(struct side *side, enum measure measure, struct error *err) {
    struct query *query = side->query;
    if (!query_moment(query, arguments_text(query->arguments, OPTION_AT, "end"), &side->at, err))
        return false;
    struct selection selection =
        measure_selection(measure, query->filters.selection, query->trace, side->at.end);
    side->tally.keys = axes_keys(&query->axes);
    return tally_add(&side->tally, query->trace, &selection, err);
}

static void print_side(const char *letter, const struct side *side, enum measure measure) {
    struct amount total = tally_total(&side->tally);
    printf("%s: %s in %s block%s %s %s of ", letter, format_size(total.bytes).text,
           format_count(total.count).text, plural(total.count),
           measure_is_of_live(measure) ? "live at" : "made until",
           format_seconds(side->at.time_ns).text);
    terminal_put_text(stdout, side->query->trace->path, 0);
    putchar('\n');
}

static void count_node(void *context, const struct tree_node *node) {
    (void)node;
    ++*(size_t *)context;
}

static void print_text(struct merger *merger, struct tree_options options, bool is_whole) {
    bool has_changed = false;
    array_each (group, &merger->tally.groups)
        has_changed |= group->amount.bytes || group->amount.count;
    if (!has_changed) {
        terminal_print_heading("\nNo difference");
        return;
    }
    terminal_print_heading("\nB less A");
    text_tree_print(&merger->namer, &merger->tally, options, is_whole);
    size_t nodes = 0;
    tree_walk(&merger->namer, &merger->tally, (struct tree_options){options.axes, .depth = 1},
              (struct tree_visitor){count_node, NULL, &nodes});
    if (nodes == 1)
        puts("Changes further down cancel out; --by function or --by callers may show them.");
}

static bool read_after(struct query *query, void *context, struct error *err) {
    const struct diff *diff = context;
    CLEANUP(side_free) struct side after = {query};
    if (!side_read(&after, diff->measure, err))
        return false;
    CLEANUP(merger_free) struct merger merger;
    merger_init(&merger, &query->axes);
    merger_compare(&merger,
                   (struct merger_input){&diff->before->query->namer, &diff->before->tally},
                   (struct merger_input){&query->namer, &after.tally});
    struct tree_options options = query->tree;
    if (!arguments_has(query->arguments, OPTION_SORT_TREE))
        options.order = measure_order(diff->measure);
    if (query->is_json) {
        json_tree(&query->json, NULL, &merger.namer, &merger.tally, options);
        putchar('\n');
        return true;
    }
    print_side("A", diff->before, diff->measure);
    print_side("B", &after, diff->measure);
    print_text(&merger, options, query_top(query, 1) == 0);
    return true;
}

static bool read_before(struct query *query, void *context, struct error *err) {
    struct diff diff = *(const struct diff *)context;
    CLEANUP(side_free) struct side before = {query};
    diff.before = &before;
    return side_read(&before, diff.measure, err) &&
           query_run_on(
               diff.arguments,
               (struct query_on){diff.arguments->operands.items[1], read_after, &diff, true}, err);
}

static bool is_dump(const char *path) {
    if (strcmp(path, "-") == 0)
        return dump_detect(STDIN_FILENO);
    CLEANUP(fd_cleanup) int fd = file_open_regular(path);
    return fd >= 0 && dump_detect(fd);
}

static void warn_of_unused(const struct arguments *arguments, option_set unused, const char *kind) {
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        struct error warning;
        error_set(&warning, "--%s means nothing to %s", OPTIONS[option].name, kind);
        if (unused >> option & 1 && arguments_has(arguments, option))
            terminal_print_warning(&warning);
    }
}

bool command_diff(const struct arguments *arguments, struct error *err) {
    const char *const *paths = arguments->operands.items;
    if (strcmp(paths[0], "-") == 0 && strcmp(paths[1], "-") == 0) {
        error_usage(err, "only one of the two can be standard input");
        return error_add_hint(err, "save the other as a file");
    }
    if (is_dump(paths[0]) || is_dump(paths[1])) {
        warn_of_unused(arguments,
                       OPTIONS_OF_FILTERS | OPTION_BIT(AT) | OPTION_BIT(MEASURE) |
                           OPTION_BIT(PERSPECTIVE),
                       "dumps");
        return command_diff_dumps(arguments, err);
    }
    warn_of_unused(arguments, OPTION_BIT(DUMP), "traces");
    struct diff diff = {arguments};
    return arguments_measure(arguments, &diff.measure, err) &&
           query_run_on(arguments, (struct query_on){paths[0], read_before, &diff, true}, err);
}
