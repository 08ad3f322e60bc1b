// `memtrace fragmentation`.
#include "base/text/units.h"
#include "cli/commands/query/group.h"
#include "cli/text/blocks.h"
#include "cli/text/map.h"
#include "cli/text/sites.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"
#include "engine/json/answers.h"

#include <inttypes.h>

enum { DEFAULT_CELL_BYTES = 64 << 10, TEXT_RANGES = 8, TEXT_MAP_ROWS = 16, TEXT_SITES = 8 };

struct cell {
    bool is_wanted;
    struct address_range addresses;
    struct block_list list;
};

static void cell_free(struct cell *cell) {
    block_list_free(&cell->list);
}

// Where heaps share the address, the smallest range is the innermost heap's.
static bool find_cell(struct cell *cell, const struct query *query,
                      const struct fragmentation *result, struct moment at, uint64_t address,
                      struct error *err) {
    const struct heap_range *found = NULL;
    array_each (range, &result->ranges)
        if (address >= range->start && address < range->end &&
            (!found || range->end - range->start <= found->end - found->start))
            found = range;
    if (!found) {
        error_set(err, "no range of the map holds 0x%" PRIx64 " at %s", address,
                  format_seconds(at.time_ns).text);
        return error_add_hint(err, "leave out --cell-at to see the ranges");
    }
    size_t index = (address - found->start) / result->cell_bytes;
    uint64_t first = found->start + index * result->cell_bytes;
    cell->addresses = (struct address_range){
        first, first + heap_range_cell_bytes(found, result->cell_bytes, index) - 1};

    const struct catalog *catalog = &query->trace->catalog;
    struct selection live = selection_live_at(query->filters.selection, at.end);
    CLEANUP(memory_cleanup) bool *sites = memory_zeroed(catalog->sites.count, sizeof(bool));
    for (size_t site = 0; site < catalog->sites.count; site++)
        sites[site] = id_equal(catalog->sites.items[site].heap, found->heap) &&
                      (!live.sites || live.sites[site]);
    live.sites = sites;
    live.ranges = &cell->addresses;
    live.range_count = 1;
    return block_list_make(&cell->list, query->trace, &live, BLOCKS_BY_ADDRESS,
                           query_top(query, TEXT_BLOCKS), err);
}

static bool print_cell(struct query *query, struct cell *cell, struct moment at,
                       struct error *err) {
    uint64_t count = cell->list.total.count;
    terminal_print_heading("%s block%s in the cell from 0x%" PRIx64 " to 0x%" PRIx64 " at %s",
                           format_count(count).text, plural(count), cell->addresses.first,
                           cell->addresses.last, format_seconds(at.time_ns).text);
    for (uint64_t shown = 0;; shown++) {
        const struct block_life *life;
        if (!block_list_next(&cell->list, &life, err))
            return false;
        if (!life) {
            text_print_left_out(count, shown);
            return true;
        }
        CLEANUP(memory_cleanup)
        char *age =
            memory_format("\n%s old: ", format_duration(at.time_ns - life->block.birth_ns).text);
        text_print_block(query, age, life);
    }
}

static int compare_free_bytes(const void *left, const void *right) {
    const struct heap_range *a = left, *b = right;
    int order = compare_u64(b->end - b->start - b->used, a->end - a->start - a->used);
    order = order ? order : compare_u64(a->heap.value, b->heap.value);
    return order ? order : compare_u64(a->start, b->start);
}

// Only when some have to be left out.
static void put_emptiest_first(struct fragmentation *result, uint64_t top) {
    if (top && top < result->ranges.count)
        array_sort(&result->ranges, compare_free_bytes);
}

static void print_ranges(const struct query *query, struct fragmentation *result) {
    const struct catalog *catalog = &query->trace->catalog;
    uint64_t top = query_top(query, TEXT_RANGES);
    size_t shown = top ? min_u64(top, result->ranges.count) : result->ranges.count;
    put_emptiest_first(result, top);
    for (size_t i = 0; i < shown; i++) {
        const struct heap_range *range = &result->ranges.items[i];
        uint64_t size = range->end - range->start;
        printf("\n%s", terminal_style(stdout, STYLE_BOLD));
        terminal_put_text(stdout, catalog_text(catalog, catalog_heap(catalog, range->heap)->name),
                          0);
        printf("%s: %s of %s used (%.1f%%) by %s block%s; the largest free run is %s\n",
               terminal_style(stdout, STYLE_PLAIN), format_size(range->used).text,
               format_size(size).text, size ? 100.0 * (double)range->used / (double)size : 0,
               format_count(range->block_count).text, plural(range->block_count),
               format_size(range->largest_free).text);
        text_map_print(range, result->cell_bytes, top ? TEXT_MAP_ROWS : 0);
    }
    if (shown < result->ranges.count)
        printf("\n… %s more ranges, with less free; --top N shows N, and --top 0 all.\n",
               format_count(result->ranges.count - shown).text);
    text_map_print_legend(result->cell_bytes);
}

static void print_blame(struct query *query, const struct fragmentation *result) {
    struct amount all = tally_total(&result->blame), sparse = tally_total(&result->mostly_empty);
    terminal_print_heading("\nBlame: %s unused in the pages that blocks keep in use",
                           format_size(all.bytes).text);
    if (!all.bytes)
        return;
    if (sparse.bytes)
        printf("%s of that is in pages under half full, kept by:\n",
               format_size(sparse.bytes).text);
    const struct tally *tally = sparse.bytes ? &result->mostly_empty : &result->blame;
    if (query_has_grouping(query))
        text_tree_print(&query->namer, tally, query->tree, query_top(query, 1) == 0);
    else
        text_sites_print(&query->namer, tally, query->tree.order, query_top(query, TEXT_SITES));
}

static bool print_json(struct query *query, struct fragmentation *result, struct cell *cell,
                       struct moment at, struct error *err) {
    put_emptiest_first(result, query->tree.top);
    json_begin_object(&query->json, NULL);
    json_fragmentation(&query->json, &query->namer, result, query->tree);
    if (cell->is_wanted && !json_cell(&query->json, "cell", query->trace, &query->namer,
                                      cell->addresses, at.time_ns, &cell->list, err))
        return false;
    json_end_object(&query->json);
    return true;
}

bool command_fragmentation(struct query *query, struct error *err) {
    const struct arguments *arguments = query->arguments;
    unsigned keys = axes_keys(&query->axes) | KEY_SITE;
    CLEANUP(fragmentation_free)
    struct fragmentation result = {DEFAULT_CELL_BYTES, .blame = {keys}, .mostly_empty = {keys}};
    CLEANUP(cell_free) struct cell cell = {arguments_has(arguments, OPTION_CELL_AT)};
    result.branch = query->tree.under.count ? &query->branch : NULL;
    struct moment at;
    uint64_t address = 0;
    if (!arguments_size(arguments, OPTION_CELL, &result.cell_bytes, err) ||
        !filters_parse_address(arguments_text(arguments, OPTION_CELL_AT, NULL), &address, err))
        return false;
    if (result.cell_bytes == 0) {
        error_usage(err, "a cell cannot have 0 bytes");
        return error_add_hint(err, "give --cell a size such as 4k");
    }
    if (!query_moment(query, arguments_text(arguments, OPTION_AT, "end"), &at, err) ||
        !fragmentation_make(&result, query->trace, &query->filters, at, err) ||
        (cell.is_wanted && !find_cell(&cell, query, &result, at, address, err)))
        return false;
    if (query->is_json)
        return print_json(query, &result, &cell, at, err);
    if (cell.is_wanted)
        return print_cell(query, &cell, at, err);
    terminal_print_heading("%s range%s at %s", format_count(result.ranges.count).text,
                           plural(result.ranges.count), format_seconds(at.time_ns).text);
    if (result.ranges.count) {
        print_ranges(query, &result);
        text_map_print_gaps(&result);
        print_blame(query, &result);
    }
    return true;
}
