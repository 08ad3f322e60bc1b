// Who alone keeps each node alive. A node's dominator is the nearest one that every path from a
// root goes through, and a node retains all that it dominates: what would be freed with it.
#pragma once

#include "analysis/objects/graph/paths.h"

// Each array has an item for every node.
struct graph_dominators {
    uint32_t *dominators; // GRAPH_NONE for a root, and for what several roots share.
    uint64_t *retained;   // Bytes, the node's own included.
    uint32_t *order;      // The nodes, each after its dominator.
};

void graph_dominators_find(struct graph_dominators *result, const struct graph *graph,
                           const struct graph_paths *paths);
void graph_dominators_free(struct graph_dominators *result);
