// A graph with its paths and dominators: what most answers are made from.
#pragma once

#include "analysis/objects/graph/dominators.h"

struct graph_analysis {
    const struct graph *graph; // Borrowed.
    struct graph_paths paths;
    struct graph_dominators dominators;
};

static inline struct graph_analysis graph_analyse(const struct graph *graph) {
    struct graph_analysis analysis = {.graph = graph};
    graph_paths_find(&analysis.paths, graph);
    graph_dominators_find(&analysis.dominators, graph, &analysis.paths);
    return analysis;
}

static inline void graph_analysis_free(struct graph_analysis *analysis) {
    graph_paths_free(&analysis->paths);
    graph_dominators_free(&analysis->dominators);
}
