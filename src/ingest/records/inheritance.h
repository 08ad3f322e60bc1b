// What a forked child starts with: its parent's live blocks at the fork, and all that they refer
// to.
//
// Most children exec at once and never need it. So a fork costs only a bookmark, and the builder
// holds on to the blocks that die before the child has made up its mind.
#pragma once

#include "ingest/records/scope_tokens.h"

struct interpreter;

struct fork_point {
    uint64_t number;
    uint64_t position, time_ns;
    bool
        has_threads; // They go on until the kernel's fork, so the child's heap may differ a little.
    ARRAY(struct note) notes;
    struct map heap_ids;
};

typedef ARRAY(struct fork_point) fork_points;

struct inheritance {
    struct fork_point point;
    struct catalog catalog;
    struct scope_tokens scopes;
    ARRAY(struct block) blocks;
};

// On the parent's thread. The last returns NULL for a fork that it does not have, and drops it.
void fork_point_add(struct interpreter *parent, uint64_t number, bool has_threads);
void fork_point_drop(struct interpreter *parent, uint64_t number);
struct inheritance *inheritance_create(struct interpreter *parent, uint64_t number);

// On the child's, whose catalog is the inherited one: starts its builder.
bool inheritance_apply(struct inheritance *inheritance, struct interpreter *child,
                       struct error *err);
void inheritance_destroy(struct inheritance **inheritance);
