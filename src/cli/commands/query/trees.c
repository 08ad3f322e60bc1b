// `memtrace heap`, `allocations`, `delta` and `growth`: one tree, of different blocks.
#include "analysis/time/growth.h"
#include "base/text/units.h"
#include "cli/commands/query/group.h"
#include "cli/query.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"
#include "engine/json/answers.h"

static void print_tally(struct query *query, const struct tally *tally, const char *heading) {
    if (query->is_json) {
        json_tree(&query->json, NULL, &query->namer, tally, query->tree);
        return;
    }
    terminal_print_heading("%s", heading);
    text_tree_print(&query->namer, tally, query->tree, query_top(query, 1) == 0);
}

// Less the blocks of `subtracted`, unless that is NULL. Takes over the heading.
static bool print_tree(struct query *query, struct selection selection,
                       const struct selection *subtracted, char *heading, struct error *err) {
    CLEANUP(memory_cleanup) char *owned_heading = heading;
    CLEANUP(tally_free) struct tally tally = {.keys = axes_keys(&query->axes)};
    if (!tally_add(&tally, query->trace, &selection, err) ||
        (subtracted && !tally_subtract(&tally, query->trace, subtracted, err)))
        return false;
    print_tally(query, &tally, owned_heading);
    return true;
}

bool command_heap(struct query *query, struct error *err) {
    struct moment at;
    return query_moment(query, arguments_text(query->arguments, OPTION_AT, "end"), &at, err) &&
           print_tree(query, selection_live_at(query->filters.selection, at.end), NULL,
                      memory_format("Live at %s", format_seconds(at.time_ns).text), err);
}

bool command_allocations(struct query *query, struct error *err) {
    struct selection selection = query->filters.selection;
    // Blocks that a trimmed trace inherits were not made in it, unless a range asks for them.
    if (!arguments_has(query->arguments, OPTION_ALLOCATED))
        selection = selection_made_in(selection, query->trace);
    selection.only_temporary = arguments_has(query->arguments, OPTION_TEMPORARY);
    selection.only_regrown = arguments_has(query->arguments, OPTION_REALLOC_CHAINS);
    return print_tree(
        query, selection, NULL,
        memory_format("%s%s", selection.only_temporary ? "Temporary allocations" : "Allocations",
                      selection.only_regrown ? " in growing realloc chains" : ""),
        err);
}

bool command_delta(struct query *query, struct error *err) {
    const char *const *operands = query->arguments->operands.items;
    struct moment from, to;
    if (!query_moment(query, operands[1], &from, err) ||
        !query_moment(query, operands[2], &to, err))
        return false;
    struct short_text from_text = format_seconds(from.time_ns),
                      to_text = format_seconds(to.time_ns);
    struct selection later = selection_live_at(query->filters.selection, to.end);
    if (arguments_has(query->arguments, OPTION_NET)) {
        struct selection earlier = selection_live_at(query->filters.selection, from.end);
        return print_tree(query, later, &earlier,
                          memory_format("Growth from %s to %s", from_text.text, to_text.text), err);
    }
    later.born.from = max_u64(later.born.from, from.first);
    return moment_check_order(from, to, err) &&
           print_tree(query, later, NULL,
                      memory_format("Made since %s and live at %s", from_text.text, to_text.text),
                      err);
}

bool command_growth(struct query *query, struct error *err) {
    CLEANUP(tally_free) struct tally tally = {.keys = KEY_SITE};
    if (axes_keys(&query->axes) != KEY_SITE) {
        error_usage(err, "growth is found by site, so it cannot go by threads, sizes or scopes");
        return error_add_hint(err, "group by heap, stack, callers, function, file or module");
    }
    if (!growth_find(query->trace, &query->filters.selection, &tally, err))
        return false;
    print_tally(query, &tally, "Growing all through the run");
    return true;
}
