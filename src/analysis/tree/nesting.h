// A tally has each heap in full, so the bytes of a nested heap are also in its parent's blocks.
#pragma once

#include "analysis/select/filters.h"
#include "analysis/tree/tally.h"

// The part of a tally by site that a level such as the peak leaves out. It is nothing under a
// filter other than by heap, since that may have left out the blocks around the nested ones.
struct amount nesting_counted_twice(const struct tally *tally, const struct catalog *catalog,
                                    const struct filters *filters);
