// The path of names that a group of blocks takes along a list of axes, a step at a time.
#pragma once

#include "analysis/tree/axes.h"
#include "analysis/tree/tally.h"

// Moves the cursor on, and returns the step. The key must cover the axes.
struct path_step path_next(struct namer *namer, const struct axes *axes, struct group_key key,
                           struct path_cursor *cursor);

// The same, but gives PATH_END where it would start on an axis that follows the stack. The cursor
// is then at that axis.
struct path_step path_next_before_stack(struct namer *namer, const struct axes *axes,
                                        struct group_key key, struct path_cursor *cursor);

// Whether it has a step for each call of the stack.
static inline bool axis_follows_stack(const struct axis *axis) {
    return axis->kind == AXIS_STACK || axis->kind == AXIS_CALLERS;
}
