// The path of names that a group of blocks takes along a list of axes, a step at a time.
#pragma once

#include "analysis/tree/axes.h"
#include "analysis/tree/tally.h"

// Moves the cursor on, and returns the step. The key must cover the axes.
struct path_step path_next(struct namer *namer, const struct axes *axes, struct group_key key,
                           struct path_cursor *cursor);
