// `heap`, `allocations` and `delta`: one tree, of different blocks.
#pragma once

#include "engine/answer.h"

struct tree_answer {
    struct tally tally;
    struct moment from;   // Only of `delta`.
    struct moment at;     // Of `heap`, and the later one of `delta`.
    struct amount nested; // What the tally has twice. Not of `allocations`, which are calls.
};

extern const struct query HEAP_QUERY, ALLOCATIONS_QUERY, DELTA_QUERY;
