// Follows a stack from its outermost frame inwards, though stacks only know their parents.
#pragma once

#include "trace/model/catalog.h"

// A zeroed struct is ready; its tables are made on first use.
struct stack_descent {
    uint32_t *rank;        // In a depth-first walk, so that a subtree's ranks are consecutive.
    uint32_t *first_child; // Index in `children`; the next stack's is the end.
    uint32_t *children;
};

void stack_descent_free(struct stack_descent *descent);

// The stack one frame longer than `from` on the way to `target`, which must be longer.
struct stack_id stack_descent_step(struct stack_descent *descent, const struct catalog *catalog,
                                   struct stack_id from, struct stack_id target);
