// Who refers to a node: once for every mention, in the source's order.
#pragma once

#include "analysis/objects/graph/graph.h"

struct graph_backref {
    uint32_t node, edge;
};

// Of all nodes. Node n's are those from firsts[n] up to firsts[n + 1].
struct graph_backrefs {
    uint32_t *firsts;
    struct graph_backref *items;
    uint32_t *owners; // By node: the container whose storage it is, or GRAPH_NONE.
};

void graph_backrefs_find(struct graph_backrefs *backrefs, const struct graph *graph);
void graph_backrefs_free(struct graph_backrefs *backrefs);

// The same of one node, with no memory spent on the others.
struct graph_neighbours {
    ARRAY(struct graph_backref) backrefs;
    uint32_t owner;
    u32_array storage; // What it is the owner of.
};

struct graph_neighbours graph_neighbours_of(const struct graph *graph, uint32_t node);
void graph_neighbours_free(struct graph_neighbours *neighbours);
