#include "engine/queries/space/fragmentation.h"

#include "base/text/units.h"
#include "engine/json/answers.h"
#include "engine/json/splitters.h"

#include <inttypes.h>

enum { DEFAULT_CELL_BYTES = 64 << 10 };
enum { SMALL_RANGE_BYTES = 256 << 10, SMALL_MAP_CELLS = 256, LEAST_CELL_BYTES = 8 };

static void free_fragmentation(void *data) {
    struct fragmentation_answer *found = data;
    block_list_free(&found->cell_blocks);
    fragmentation_free(&found->map);
    for (size_t i = 0; i < found->splitter_count; i++)
        block_list_free(&found->splitters[i].blocks);
    graph_paths_free(&found->paths);
    graph_source_close(&found->source);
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

static bool list_blocks(struct block_list *list, const struct view *view, struct moment at,
                        struct heap_id heap, struct address_range *addresses, struct error *err) {
    const struct catalog *catalog = &view->trace->catalog;
    struct selection live = selection_live_at(view->filters.selection, at.end);
    CLEANUP(memory_cleanup) bool *sites = memory_zeroed(catalog->sites.count, sizeof(bool));
    for (size_t site = 0; site < catalog->sites.count; site++)
        sites[site] =
            id_equal(catalog->sites.items[site].heap, heap) && (!live.sites || live.sites[site]);
    live.sites = sites;
    live.ranges = addresses;
    live.range_count = 1;
    return block_list_make(list, view->trace, &live, BLOCKS_BY_ADDRESS, view_rows(view), err);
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
    size_t index =
        (size_t)((address - range->start) / cell_bytes); // The range has that many cells.
    found->cell.first = range->start + index * cell_bytes;
    found->cell.last = found->cell.first + heap_range_cell_bytes(range, cell_bytes, index) - 1;
    return list_blocks(&found->cell_blocks, view, found->at, range->heap, &found->cell, err);
}

static int compare_free_bytes(const void *left, const void *right) {
    const struct heap_range *a = left, *b = right;
    int order = compare_u64(b->end - b->start - b->used, a->end - a->start - a->used);
    order = order ? order : compare_u64(a->heap.value, b->heap.value);
    return order ? order : compare_u64(a->start, b->start);
}

// 0 unless the map is small.
static uint64_t cell_bytes_of_small_map(const struct fragmentation *map) {
    uint64_t cell_bytes = map->ranges.count ? LEAST_CELL_BYTES : 0;
    array_each (range, &map->ranges) {
        if (!range->is_core || range->end - range->start >= SMALL_RANGE_BYTES)
            return 0;
        while (cell_bytes * SMALL_MAP_CELLS < range->end - range->start)
            cell_bytes *= 2;
    }
    return cell_bytes;
}

// The ranges are known only once a map is made, so a small one is made again with cells that fit.
static bool make_map(struct fragmentation_answer *found, const struct view *view, bool may_scale,
                     struct error *err) {
    struct fragmentation empty = found->map;
    if (!fragmentation_make(&found->map, view->trace, &view->filters, found->at, err))
        return false;
    uint64_t cell_bytes = cell_bytes_of_small_map(&found->map);
    found->is_small = cell_bytes != 0;
    if (!found->is_small || !may_scale)
        return true;
    fragmentation_free(&found->map);
    found->map = empty;
    found->map.cell_bytes = cell_bytes;
    return fragmentation_make(&found->map, view->trace, &view->filters, found->at, err);
}

// Of the range that has the most free bytes among those that are split.
static bool find_splitters(struct fragmentation_answer *found, const struct view *view,
                           struct error *err) {
    const struct heap_range *chosen = NULL;
    array_each (range, &found->map.ranges)
        if (range->splitters.count && (!chosen || compare_free_bytes(range, chosen) < 0))
            chosen = range;
    if (!chosen)
        return true;
    array_each (splitter, &chosen->splitters) {
        struct found_splitter *next = &found->splitters[found->splitter_count++];
        *next =
            (struct found_splitter){.splitter = *splitter,
                                    .addresses = {.first = splitter->address,
                                                  .last = splitter->address + splitter->bytes - 1}};
        if (!list_blocks(&next->blocks, view, found->at, chosen->heap, &next->addresses, err))
            return false;
    }
    return true;
}

static bool find_in_dump(struct answer *answer, struct error *err) {
    struct fragmentation_answer *found = answer->data;
    if (!graph_source_open(&found->source, answer, request_text(answer->request, OPTION_AT, NULL),
                           err))
        return false;
    graph_paths_find(&found->paths, &found->source.graph);
    if (found->source.dump->gc.blocks)
        return true;
    error_set(err, "%s does not tell which blocks are free", found->source.title);
    return error_add_hint(err,
                          "print micropython.mem_info(1) after the dump, and give the whole log");
}

void fragmentation_put_emptiest_first(struct fragmentation *map, uint64_t top) {
    if (top && top < map->ranges.count)
        array_sort(&map->ranges, compare_free_bytes);
}

static bool find_fragmentation(struct answer *answer, struct error *err) {
    struct fragmentation_answer *found = answer->data;
    const struct request *request = answer->request;
    const char *name = request_operand(request, 0);
    if (request_has(request, OPTION_DUMP) || answer_detect(answer, name) == CONTENT_DUMP)
        return find_in_dump(answer, err);
    struct view *view = answer_open_view(answer, name, err);
    if (!view)
        return false;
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
    // Programs that read the JSON rely on the default.
    bool may_scale = !request_has(request, OPTION_CELL) && !request_has(request, OPTION_JSON);
    if (!view_moment_asked(view, &found->at, err) || !make_map(found, view, may_scale, err) ||
        (found->is_small && !find_splitters(found, view, err)) ||
        (found->has_cell && !find_cell(found, view, address, err)))
        return false;
    fragmentation_put_emptiest_first(&found->map, view->tree.top);
    return true;
}

static bool write_splitters(struct json_writer *json, const struct view *view,
                            struct fragmentation_answer *found, struct error *err) {
    json_begin_array(json, "splitters");
    for (size_t i = 0; i < found->splitter_count; i++) {
        struct found_splitter *each = &found->splitters[i];
        json_begin_object(json, NULL);
        json_splitter_members(json, &each->splitter);
        if (!json_cell(json, "contents", view->trace, view->namer, each->addresses,
                       found->at.time_ns, &each->blocks, err))
            return false;
        json_end_object(json);
    }
    json_end_array(json);
    return true;
}

static bool write_fragmentation(const struct answer *answer, struct json_writer *json,
                                struct error *err) {
    struct fragmentation_answer *found = answer->data;
    const struct view *view = answer->view;
    if (found->source.dump) {
        json_object_summary(json, NULL, &found->source.graph, &found->paths, found->source.dump, 0);
        return true;
    }
    json_begin_object(json, NULL);
    json_fragmentation(json, view->namer, &found->map, view->tree);
    if (found->is_small && !write_splitters(json, view, found, err))
        return false;
    if (found->has_cell && !json_cell(json, "cell", view->trace, view->namer, found->cell,
                                      found->at.time_ns, &found->cell_blocks, err))
        return false;
    json_end_object(json);
    return true;
}

const struct query FRAGMENTATION_QUERY = {
    .syntax = {.name = "fragmentation",
               .operands = "TRACE|DUMP",
               .least_operands = 1,
               .most_operands = 1,
               .options =
                   OPTION_LIST(TREE_OPTIONS, OPTION_AT, OPTION_CELL, OPTION_CELL_AT, OPTION_DUMP)},
    .data_bytes = sizeof(struct fragmentation_answer),
    .find = find_fragmentation,
    .write_json = write_fragmentation,
    .free_data = free_fragmentation,
    .needs_every_block = true,
    .opens_own_inputs = true,
    .follows_cursor = true,
};
