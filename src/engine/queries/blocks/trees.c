#include "engine/queries/blocks/trees.h"

#include "analysis/space/overlap.h"
#include "analysis/tree/nesting.h"
#include "engine/block_sets.h"
#include "engine/json/answers.h"

static void free_tree(void *data) {
    struct tree_answer *tree = data;
    tally_free(&tree->tally);
}

static bool add_blocks(struct answer *answer, struct selection selection, struct error *err) {
    struct tree_answer *tree = answer->data;
    tree->tally.keys |= axes_keys(&answer->view->axes);
    return tally_add(&tree->tally, answer->view->trace, &selection, err);
}

static void find_nested_in_levels(struct answer *answer) {
    struct tree_answer *tree = answer->data;
    const struct view *view = answer->view;
    tree->nested = nesting_counted_twice(&tree->tally, &view->trace->catalog, &view->filters);
}

static bool add_level(struct answer *answer, uint64_t position, struct error *err) {
    struct tree_answer *tree = answer->data;
    const struct view *view = answer->view;
    // A block's site tells whether its heap is nested.
    if (nesting_exists(&view->trace->catalog))
        tree->tally.keys = KEY_SITE;
    if (!add_blocks(answer, selection_live_at(view->filters.selection, position), err))
        return false;
    find_nested_in_levels(answer);
    return true;
}

static bool find_heap(struct answer *answer, struct error *err) {
    struct tree_answer *tree = answer->data;
    const struct view *view = answer->view;
    return view_moment_asked(view, &tree->at, err) && add_level(answer, tree->at.end, err);
}

static bool find_allocations(struct answer *answer, struct error *err) {
    struct selection selection;
    if (!block_sets_select_made(answer->view, &selection, err))
        return false;
    selection.only_temporary = request_has(answer->request, OPTION_TEMPORARY);
    selection.only_regrown = request_has(answer->request, OPTION_REALLOC_CHAINS);
    return add_blocks(answer, selection, err);
}

static bool find_delta(struct answer *answer, struct error *err) {
    struct tree_answer *tree = answer->data;
    const struct view *view = answer->view;
    if (!view_moment(view, request_operand(answer->request, 1), &tree->from, err) ||
        !view_moment(view, request_operand(answer->request, 2), &tree->at, err))
        return false;
    if (request_has(answer->request, OPTION_NET)) {
        struct selection earlier = selection_live_at(view->filters.selection, tree->from.end);
        if (!add_level(answer, tree->at.end, err) ||
            !tally_subtract(&tree->tally, view->trace, &earlier, err))
            return false;
        find_nested_in_levels(answer);
        return true;
    }
    struct interval range = {.from = tree->from.first, .to = tree->at.end};
    struct selection kept = selection_kept_over(view->filters.selection, range);
    if (!moment_check_order(tree->from, tree->at, err) || !add_blocks(answer, kept, err))
        return false;
    // Only the text has a total beside the tree's, and this reads all live blocks.
    return request_has(answer->request, OPTION_JSON) ||
           overlap_find(&tree->nested, NULL, view->trace, &kept, tree->at.end, err);
}

static bool write_tree(const struct answer *answer, struct json_writer *json, struct error *err) {
    (void)err;
    const struct tree_answer *tree = answer->data;
    json_tree(json, NULL, answer->view->namer, &tree->tally, answer->view->tree);
    return true;
}

const struct query HEAP_QUERY = {
    .syntax = {.name = "heap",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(TREE_OPTIONS, OPTION_AT)},
    .data_bytes = sizeof(struct tree_answer),
    .find = find_heap,
    .write_json = write_tree,
    .free_data = free_tree,
    .follows_cursor = true,
};

const struct query ALLOCATIONS_QUERY = {
    .syntax = {.name = "allocations",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(TREE_OPTIONS, OPTION_DURING, OPTION_TEMPORARY,
                                      OPTION_REALLOC_CHAINS)},
    .data_bytes = sizeof(struct tree_answer),
    .find = find_allocations,
    .write_json = write_tree,
    .free_data = free_tree,
    .follows_cursor = true,
};

const struct query DELTA_QUERY = {
    .syntax = {.name = "delta",
               .operands = "TRACE FROM TO",
               .least_operands = 3,
               .most_operands = 3,
               .operand_names = {"from", "to"},
               .options = OPTION_LIST(TREE_OPTIONS, OPTION_NET)},
    .data_bytes = sizeof(struct tree_answer),
    .find = find_delta,
    .write_json = write_tree,
    .free_data = free_tree,
    .follows_cursor = true,
};
