// Gets at any frame of a stack without walking there, and orders stacks from their innermost
// frames.
#pragma once

#include "base/containers/ancestors.h"
#include "trace/model/catalog.h"

// A zeroed struct is ready. Each table is by stack, and is made on first use.
struct stack_index {
    struct ancestors ancestors;
    uint32_t *callers_rank;
};

void stack_index_free(struct stack_index *index);

// In frames.
uint32_t stack_index_depth(struct stack_index *index, const struct catalog *catalog,
                           struct stack_id stack);
uint32_t stack_index_greatest_depth(struct stack_index *index, const struct catalog *catalog);

// The stack of its `depth` outermost frames.
struct stack_id stack_index_outer_part(struct stack_index *index, const struct catalog *catalog,
                                       struct stack_id stack, uint32_t depth);

// Its place when stacks are sorted like words, with their frames as letters from the innermost out.
uint32_t stack_index_callers_rank(struct stack_index *index, const struct catalog *catalog,
                                  struct stack_id stack);
