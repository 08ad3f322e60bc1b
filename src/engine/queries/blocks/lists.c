#include "engine/queries/blocks/lists.h"

#include "engine/json/answers.h"

static void free_list(void *data) {
    struct list_answer *blocks = data;
    block_list_free(&blocks->list);
}

static bool list_blocks(struct answer *answer, const struct selection *selection,
                        enum block_order usual_order, struct error *err) {
    static const char *const orders[] = {
        [BLOCKS_OLDEST_FIRST] = "oldest",  [BLOCKS_NEWEST_FIRST] = "newest",
        [BLOCKS_BY_LIFETIME] = "lifetime", [BLOCKS_BY_SIZE] = "size",
        [BLOCKS_BY_ADDRESS] = "address",   NULL};
    struct list_answer *blocks = answer->data;
    const struct view *view = answer->view;
    size_t order = usual_order;
    return request_choice(answer->request, OPTION_SORT_BLOCKS, orders, &order, err) &&
           block_list_make(&blocks->list, view->trace, selection, (enum block_order)order,
                           view_rows(view), err) &&
           block_list_skip(&blocks->list, view->skip, err);
}

static bool find_live(struct answer *answer, struct error *err) {
    struct list_answer *blocks = answer->data;
    if (request_has(answer->request, OPTION_AMONG) && request_has(answer->request, OPTION_AT)) {
        error_usage(err, "--at and --among both say which blocks to list");
        return error_add_hint(err, "give the time of --among with --during A..B");
    }
    if (!view_moment_asked(answer->view, &blocks->at, err))
        return false;
    struct selection live = view_blocks_at(answer->view, blocks->at);
    return list_blocks(answer, &live, BLOCKS_BY_SIZE, err);
}

static bool find_overlapping(struct answer *answer, struct error *err) {
    struct list_answer *blocks = answer->data;
    const struct request *request = answer->request;
    uint64_t address, size = 1;
    if (!filters_parse_address(request_operand(request, 1), &address, err) ||
        !filters_parse_size(request_operand(request, 2), &size, err))
        return false;
    if (size == 0) {
        error_usage(err, "a range of 0 bytes overlaps nothing");
        return error_add_hint(err, "leave the size out to search for one byte");
    }
    blocks->range =
        (struct address_range){.first = address, .last = block_last_address(address, size)};
    struct selection selection = answer->view->filters.selection;
    selection.ranges = &blocks->range;
    selection.range_count = 1;
    selection.only_temporary |= request_has(request, OPTION_TEMPORARY);
    selection.only_regrown |= request_has(request, OPTION_REALLOC_CHAINS);
    return list_blocks(answer, &selection, BLOCKS_OLDEST_FIRST, err);
}

static bool write_list(const struct answer *answer, struct json_writer *json, struct error *err) {
    struct list_answer *blocks = answer->data;
    const struct view *view = answer->view;
    return json_block_list(json, NULL, view->trace, view->namer, &blocks->list, err);
}

const struct query BLOCKS_QUERY = {
    .syntax = {.name = "blocks",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(LIST_OPTIONS, BRANCH_OPTIONS, OPTION_AT, OPTION_SORT_BLOCKS)},
    .data_bytes = sizeof(struct list_answer),
    .find = find_live,
    .write_json = write_list,
    .free_data = free_list,
    .needs_every_block = true,
};

const struct query SEARCH_QUERY = {
    .syntax = {.name = "search",
               .operands = "TRACE ADDRESS [SIZE]",
               .least_operands = 2,
               .most_operands = 3,
               .operand_names = {"address", "size"},
               .options = OPTION_LIST(LIST_OPTIONS, BRANCH_OPTIONS, OPTION_SORT_BLOCKS,
                                      OPTION_TEMPORARY, OPTION_REALLOC_CHAINS)},
    .data_bytes = sizeof(struct list_answer),
    .find = find_overlapping,
    .write_json = write_list,
    .free_data = free_list,
    .needs_every_block = true,
};
