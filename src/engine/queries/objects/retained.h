// `retained`, and `diff` of two dumps: a tree of objects, or its growth.
#pragma once

#include "analysis/objects/graph/tree.h"
#include "engine/answer.h"

struct graph_tree_answer {
    struct graph_tree tree;
    struct graph_tree_options options;
    char *title;               // Of the graph; see struct graph_source.
    char *earlier_title;       // Of the graph that was subtracted, or NULL.
    struct graph_tree holders; // Only of `diff`: the growth by holder alone.
};

extern const struct query RETAINED_QUERY;

void graph_tree_answer_free(struct graph_tree_answer *found);

// Reads --by (class and holder), and --dump, which may be given twice: for A, then for B.
bool graph_tree_answer_diff_dumps(struct graph_tree_answer *found, struct answer *answer,
                                  struct error *err);
