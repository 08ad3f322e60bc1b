// The moments at which a process forked, kept until each child has made up its mind.
//
// Most children exec at once and never need their parent's blocks. So a fork costs only a bookmark,
// and the builder holds on to the blocks that die while the bookmark exists.
#pragma once

#include "trace/write/builder.h"

struct fork_point {
    uint64_t number;
    uint64_t position, time_ns;
    // Other threads go on until the kernel's fork, so the child's heap may differ a little.
    bool has_threads;
    ARRAY(struct note) notes;
    struct map heap_ids;
};

typedef ARRAY(struct fork_point) fork_points;

// At the builder's present position. `heap_ids` is copied.
void fork_points_add(fork_points *points, struct builder *builder, uint64_t number,
                     bool has_threads, const struct map *heap_ids);
// NULL for a fork that it does not have.
struct fork_point *fork_points_find(const fork_points *points, uint64_t number);
void fork_points_drop(fork_points *points, struct builder *builder, uint64_t number);
void fork_points_free(fork_points *points, struct builder *builder);

void fork_point_free(struct fork_point *point);
