// `diff`: what changed between two traces, or two dumps.
#pragma once

#include "analysis/compare/merger.h"
#include "analysis/tree/measure.h"
#include "engine/queries/objects/retained.h"

struct diff_side {
    const struct view *view;
    struct moment at;
    struct tally tally;
    struct amount nested; // What the tally has twice.
};

struct diff_answer {
    bool is_of_dumps;
    struct graph_tree_answer dumps;

    // For traces.
    enum measure measure;
    struct diff_side before, after;
    bool is_merged;
    struct merger merger; // Its tally is `after` less `before`.
    struct tree_options options;
};

extern const struct query DIFF_QUERY;
