// What a forked child starts with: its parent's live blocks at the fork, and all that they refer
// to.
#pragma once

#include "ingest/records/interpreter_state.h"

struct inheritance {
    struct fork_point point;
    struct catalog catalog;
    struct scope_tokens scopes;
    ARRAY(struct block) blocks;
};

// On the parent's thread. It drops the fork point, and returns NULL if there is none.
struct inheritance *inheritance_create(struct interpreter *parent, uint64_t number);

// On the child's, whose catalog is the inherited one: starts its builder.
bool inheritance_apply(struct inheritance *inheritance, struct interpreter *child,
                       struct error *err);
void inheritance_destroy(struct inheritance **inheritance);
