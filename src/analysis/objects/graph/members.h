// Paths and rows in the words of the source code, for a graph whose edges have members. A standard
// container is one step, whatever nodes and buckets it has, and so is a linked list or a tree.
#pragma once

#include "analysis/objects/graph/paths.h"

// The path without the nodes that a container's links only pass through, each with the edge that
// leads on from the step before.
struct graph_step {
    uint32_t node;
    uint32_t edge; // GRAPH_NONE for the first.
};

typedef ARRAY(struct graph_step) graph_steps;

// The caller frees all that these return.
graph_steps graph_steps_to(const struct graph *graph, const struct graph_paths *paths,
                           uint32_t node);

// The path to the node: `g_server->orders.entries_[…]->history[3]`, or as graph_spell_path() has
// it.
char *graph_spell_way_to(const struct graph *graph, const struct graph_paths *paths, uint32_t node);
// The same for all elements of a container and all nodes of a list: `g_entries[…]->name`.
char *graph_spell_holder(const struct graph *graph, const struct graph_paths *paths, uint32_t node);

// Takes out the stale pointers that keep nothing alive, which would otherwise be shortcuts in paths
// and take blocks from their owners. What the roots reach stays the same.
void graph_drop_stale_edges(struct graph *graph);

// What the retained tree calls a node: `orders: std::vector<Order>`. Ids are the tree's names, and
// 0 for a node that no member holds.
struct member_row {
    uint32_t name, type;
};

// One for each node.
struct member_row *graph_member_rows(const struct graph *graph, const struct graph_paths *paths,
                                     struct strings *names);
