// Shares a tally out among a few call paths that each say something.
//
// Grouping by the allocating function is not enough: many programs allocate everything through one
// wrapper. So a path that holds much of the whole is split by its callers, again and again.
#pragma once

#include "analysis/tree/tree.h"

// A node of the tree of callers. Its texts last as long as the namer.
struct caller_node {
    struct tree_node node;
    size_t callee;      // Its parent in that tree.
    size_t main_caller; // Its first child, if that holds at least half of it; otherwise 0.
    bool is_split;
};

struct hot_spots {
    ARRAY(struct caller_node) nodes; // The root first.
    u64_array spots;                 // Nodes that hold no block in common, heaviest first.
    struct amount rest;
};

// `top` is how many spots to keep; 0 keeps all.
void hot_spots_find(struct hot_spots *found, struct namer *namer, const struct tally *tally,
                    enum tree_order order, uint64_t top);
void hot_spots_free(struct hot_spots *found);
