// A graph's objects, added up.
#pragma once

#include "analysis/objects/graph/paths.h"
#include "analysis/objects/graph/tree.h"

struct graph_total {
    uint32_t name; // In the graph's texts.
    struct graph_amount amount;
};

// Largest first, and ties by name.
typedef ARRAY(struct graph_total) graph_total_list;

// The caller frees these. `names` has a text for each object.
graph_total_list graph_totals_by(const struct graph *graph, const u32_array *names);
graph_total_list graph_totals_by_type(const struct graph *graph);
// Leaves out objects whose class is just their type.
graph_total_list graph_totals_by_class(const struct graph *graph);

struct graph_amount graph_total_of_all(const struct graph *graph);
struct graph_amount graph_total_unreachable(const struct graph *graph,
                                            const struct graph_paths *paths);
