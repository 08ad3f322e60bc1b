// A tally has each heap in full, so the bytes of a nested heap are also in its parent's blocks.
#pragma once

#include "analysis/select/filters.h"
#include "analysis/tree/tally.h"

bool nesting_exists(const struct catalog *catalog);

// The tally's total, less the part that it has twice.
static inline struct amount nesting_total_once(const struct tally *tally, struct amount nested) {
    struct amount total = tally_total(tally);
    amount_add(&total, amount_negated(nested));
    return total;
}

// The part of a tally by site that a level such as the peak leaves out. It is nothing under a
// filter other than by heap, since that may have left out the blocks around the nested ones.
struct amount nesting_counted_twice(const struct tally *tally, const struct catalog *catalog,
                                    const struct filters *filters);

// The same for growth, which has no blocks to go by. A pool grows either within the memory that it
// has, or by taking more from its parent. So a heap counts for its own growth or for that of the
// heaps in it, whichever is more, and this is the rest. The tally is by site.
struct amount nesting_grown_twice(const struct tally *growth, const struct catalog *catalog);
