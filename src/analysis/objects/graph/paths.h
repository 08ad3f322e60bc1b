// What the roots reach, and the shortest way there.
#pragma once

#include "analysis/objects/graph/graph.h"

// In order of strength. An edge to a node of a stronger kind holds nothing.
enum graph_reach { REACH_LASTING = 1, REACH_TRANSIENT, REACH_NONE };

// Each array has an item for every node. Nodes that no root reaches have paths too, from the first
// nodes of the lost structures.
struct graph_paths {
    uint8_t *reach;
    uint32_t *parents; // GRAPH_NONE where a path starts.
    uint32_t *edges;   // From the parent.
    uint32_t *order;   // The nodes, each after its parent.
};

void graph_paths_find(struct graph_paths *paths, const struct graph *graph);
void graph_paths_free(struct graph_paths *paths);

// The nodes from the path's start to this one. The caller frees it.
u32_array graph_path_to(const struct graph_paths *paths, uint32_t node);

// A root's name, or else the node's, or else its class.
const char *graph_step_name(const struct graph *graph, uint32_t node);

// `sessions._cache[3].key`, or `cache+0x8 -> Node+0x18 -> Entry`. The middle of a long path is left
// out. The caller frees it.
char *graph_spell_path(const struct graph *graph, const struct graph_paths *paths,
                       const u32_array *path);
