// Follows a stack from its outermost frame inwards, though stacks only know their parents.
//
// The stacks are numbered in a depth-first walk, so that those below any one have consecutive
// ranks. The child that leads to a target is then the last whose rank is not above the target's,
// which a binary search finds. So a step costs the same however deep the target lies.
#pragma once

#include "trace/model/catalog.h"

// A zeroed struct is ready; its tables are made on first use.
struct stack_descent {
    uint32_t *rank;        // In a depth-first walk, so that a subtree's ranks are consecutive.
    uint32_t *first_child; // Index in `children`; the next stack's is the end.
    uint32_t *children;
};

void stack_descent_free(struct stack_descent *descent);

// The stack's place in the depth-first walk.
uint32_t stack_descent_rank(struct stack_descent *descent, const struct catalog *catalog,
                            struct stack_id stack);

// The stack one frame longer than `from` on the way to `target`, which must be longer.
struct stack_id stack_descent_step(struct stack_descent *descent, const struct catalog *catalog,
                                   struct stack_id from, struct stack_id target);
