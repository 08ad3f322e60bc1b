#include "engine/queries/space/fragmentation.h"

#include "base/text/units.h"
#include "engine/json/answers.h"

#include <inttypes.h>

enum { DEFAULT_CELL_BYTES = 64 << 10 };

static void free_fragmentation(void *data) {
    struct fragmentation_answer *found = data;
    block_list_free(&found->cell_blocks);
    fragmentation_free(&found->map);
}

// Where heaps share the address, the smallest range is the innermost heap's.
static const struct heap_range *range_with(const struct fragmentation *map, uint64_t address) {
    const struct heap_range *found = NULL;
    array_each (range, &map->ranges)
        if (address >= range->start && address < range->end &&
            (!found || range->end - range->start <= found->end - found->start))
            found = range;
    return found;
}

static bool find_cell(struct fragmentation_answer *found, const struct view *view, uint64_t address,
                      struct error *err) {
    const struct heap_range *range = range_with(&found->map, address);
    if (!range) {
        error_set(err, "no range of the map holds 0x%" PRIx64 " at %s", address,
                  format_seconds(found->at.time_ns).text);
        return error_add_hint(err, "leave out --cell-at to see the ranges");
    }
    uint64_t cell_bytes = found->map.cell_bytes;
    size_t index = (address - range->start) / cell_bytes;
    found->cell.first = range->start + index * cell_bytes;
    found->cell.last = found->cell.first + heap_range_cell_bytes(range, cell_bytes, index) - 1;

    const struct catalog *catalog = &view->trace->catalog;
    struct selection live = selection_live_at(view->filters.selection, found->at.end);
    CLEANUP(memory_cleanup) bool *sites = memory_zeroed(catalog->sites.count, sizeof(bool));
    for (size_t site = 0; site < catalog->sites.count; site++)
        sites[site] = id_equal(catalog->sites.items[site].heap, range->heap) &&
                      (!live.sites || live.sites[site]);
    live.sites = sites;
    live.ranges = &found->cell;
    live.range_count = 1;
    return block_list_make(&found->cell_blocks, view->trace, &live, BLOCKS_BY_ADDRESS,
                           view_rows(view), err);
}

static int compare_free_bytes(const void *left, const void *right) {
    const struct heap_range *a = left, *b = right;
    int order = compare_u64(b->end - b->start - b->used, a->end - a->start - a->used);
    order = order ? order : compare_u64(a->heap.value, b->heap.value);
    return order ? order : compare_u64(a->start, b->start);
}

void fragmentation_put_emptiest_first(struct fragmentation *map, uint64_t top) {
    if (top && top < map->ranges.count)
        array_sort(&map->ranges, compare_free_bytes);
}

static bool find_fragmentation(struct answer *answer, struct error *err) {
    struct fragmentation_answer *found = answer->data;
    const struct request *request = answer->request;
    struct view *view = answer->view;
    unsigned keys = axes_keys(&view->axes) | KEY_SITE;
    found->map = (struct fragmentation){.cell_bytes = DEFAULT_CELL_BYTES,
                                        .blame = {.keys = keys},
                                        .mostly_empty = {.keys = keys},
                                        .branch = view->tree.under.count ? &view->branch : NULL};
    found->has_cell = request_has(request, OPTION_CELL_AT);
    uint64_t address = 0;
    if (!request_size(request, OPTION_CELL, &found->map.cell_bytes, err) ||
        !filters_parse_address(request_text(request, OPTION_CELL_AT, NULL), &address, err))
        return false;
    if (found->map.cell_bytes == 0) {
        error_usage(err, "a cell cannot have 0 bytes");
        return error_add_hint(err, "give --cell a size such as 4k");
    }
    if (!view_moment_asked(view, &found->at, err) ||
        !fragmentation_make(&found->map, view->trace, &view->filters, found->at, err) ||
        (found->has_cell && !find_cell(found, view, address, err)))
        return false;
    fragmentation_put_emptiest_first(&found->map, view->tree.top);
    return true;
}

static bool write_fragmentation(const struct answer *answer, struct json_writer *json,
                                struct error *err) {
    struct fragmentation_answer *found = answer->data;
    const struct view *view = answer->view;
    json_begin_object(json, NULL);
    json_fragmentation(json, view->namer, &found->map, view->tree);
    if (found->has_cell && !json_cell(json, "cell", view->trace, view->namer, found->cell,
                                      found->at.time_ns, &found->cell_blocks, err))
        return false;
    json_end_object(json);
    return true;
}

const struct query FRAGMENTATION_QUERY = {
    .syntax = {.name = "fragmentation",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(TREE_OPTIONS, OPTION_AT, OPTION_CELL, OPTION_CELL_AT)},
    .data_bytes = sizeof(struct fragmentation_answer),
    .find = find_fragmentation,
    .write_json = write_fragmentation,
    .free_data = free_fragmentation,
    .needs_every_block = true,
    .follows_cursor = true,
};
