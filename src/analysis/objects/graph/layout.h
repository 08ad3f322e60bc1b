// Where the objects lie, as a map of cells that is small enough to send and to draw.
#pragma once

#include "analysis/objects/graph/graph.h"

enum { LAYOUT_MOST_OBJECTS = 500000, LAYOUT_MOST_CELLS = 1 << 23 };

struct layout_range {
    uint64_t address, size;
    size_t first, end; // In the layout's objects.
};

struct graph_layout {
    uint64_t cell_bytes;
    ARRAY(struct layout_range) ranges;
    // In address order. Of those that start in one cell, only the first is here.
    u32_array objects;
};

typedef ARRAY(struct layout_range) layout_range_array;

// Of the heap's ranges, in order of address; or if it has none, of ranges around all objects. The
// cells double in size until the map is within the limits.
struct graph_layout graph_layout_of(const struct graph *graph, uint64_t cell_bytes,
                                    const layout_range_array *heap);
void graph_layout_free(struct graph_layout *layout);
