// A trace's snapshot as an object graph: its blocks are the objects.
#pragma once

#include "analysis/objects/graph/graph.h"
#include "analysis/select/moment.h"
#include "analysis/tree/path.h"

// A zeroed one is empty.
struct heap_graph {
    struct graph graph;
    u64_array births; // Of each object.
    site_id_array sites;
    u32_array functions; // That made each one, among the graph's texts.
    struct map objects;  // By birth: 1 + the object.
};

// The last snapshot at or before the moment, or NULL.
const struct snapshot_entry *snapshot_before(const struct trace *trace, struct moment moment,
                                             struct error *err);

// With no namer, nothing has a name. Call heap_graph_free() whatever this returns.
bool heap_graph_load(struct heap_graph *heap, const struct trace *trace,
                     const struct snapshot_entry *entry, struct namer *namer, struct error *err);
void heap_graph_free(struct heap_graph *heap);
