#include "analysis/objects/graph/layout.h"

// Objects further apart than this are in different ranges.
enum { ROW_CELLS = 64, WIDEST_GAP_CELLS = 16 * ROW_CELLS, MOST_RANGES = 4096 };

static uint64_t cells_in(uint64_t bytes, uint64_t cell_bytes) {
    return bytes / cell_bytes + (bytes % cell_bytes != 0);
}

static struct layout_range *range_around(struct graph_layout *layout, uint64_t address,
                                         uint64_t size) {
    uint64_t cell_bytes = layout->cell_bytes;
    struct layout_range *range = layout->ranges.count ? array_last(&layout->ranges) : NULL;
    if (!range || (address - range->address) / cell_bytes >
                      cells_in(range->size, cell_bytes) + WIDEST_GAP_CELLS) {
        uint64_t row_start = address / cell_bytes / ROW_CELLS * ROW_CELLS * cell_bytes;
        size_t next = layout->objects.count;
        array_extend(&layout->ranges, layout->ranges.count + 1);
        range = array_last(&layout->ranges);
        *range = (struct layout_range){.address = row_start, .size = 0, .first = next, .end = next};
    }
    range->size = max_u64(range->size, add_saturating(address - range->address, size));
    return range;
}

static bool starts_in_last_cell(const struct graph_layout *layout, const struct graph *graph,
                                const struct layout_range *range, uint64_t address) {
    if (range->end == range->first)
        return false;
    uint64_t last_address = graph->addresses.items[*array_last(&layout->objects)];
    return (last_address - range->address) / layout->cell_bytes ==
           (address - range->address) / layout->cell_bytes;
}

// Objects come in order, so `next` only moves on. NULL for an object outside the heap.
static struct layout_range *range_with(struct graph_layout *layout, size_t *next,
                                       uint64_t address) {
    for (; *next < layout->ranges.count; ++*next) {
        struct layout_range *range = &layout->ranges.items[*next];
        if (address < range->address)
            return NULL;
        if (address - range->address >= range->size)
            continue;
        if (range->first == range->end)
            range->first = range->end = layout->objects.count;
        return range;
    }
    return NULL;
}

// Lays the objects out with the layout's size of cell, and gives up once it is past a limit.
static bool fits(struct graph_layout *layout, const struct graph *graph,
                 const layout_range_array *heap) {
    layout->ranges.count = 0;
    layout->objects.count = 0;
    array_each (range, heap)
        array_push(&layout->ranges, *range);
    size_t next = 0;
    for (uint32_t object = 0; object < graph->object_count; object++) {
        uint64_t address = graph->addresses.items[object], size = graph->sizes.items[object];
        if (!size)
            continue;
        struct layout_range *range =
            heap->count ? range_with(layout, &next, address) : range_around(layout, address, size);
        if (!range || starts_in_last_cell(layout, graph, range, address))
            continue;
        array_push(&layout->objects, object);
        range->end++;
        if (range->end > LAYOUT_MOST_OBJECTS || layout->ranges.count > MOST_RANGES)
            return false;
    }
    uint64_t cells = 0;
    array_each (range, &layout->ranges)
        cells = add_saturating(cells, cells_in(range->size, layout->cell_bytes));
    return cells <= LAYOUT_MOST_CELLS;
}

struct graph_layout graph_layout_of(const struct graph *graph, uint64_t cell_bytes,
                                    const layout_range_array *heap) {
    struct graph_layout layout = {.cell_bytes = cell_bytes};
    while (!fits(&layout, graph, heap))
        layout.cell_bytes *= 2;
    return layout;
}

void graph_layout_free(struct graph_layout *layout) {
    array_free(&layout->ranges);
    array_free(&layout->objects);
}
