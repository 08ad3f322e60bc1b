// Finds the bytes that a set of blocks has twice: those of a nested heap's block, and again in the
// block around it. It goes by addresses, so it is exact under any filter.
#pragma once

#include "analysis/space/layout.h"

// The blocks that reach past the last one's start, outermost first. It starts as zeros.
typedef ARRAY(struct placed_block) open_block_array;

// Give it blocks in the order of layout_compare(). Returns the innermost earlier one that holds
// this one and is of a heap above its own, or NULL. That lasts until the next call.
const struct placed_block *overlap_next(open_block_array *open, const struct catalog *catalog,
                                        const struct placed_block *block);

// For selected blocks that are all live at the position. Adds those that lie in another to
// `nested`. Unless `tally` is NULL, takes their bytes off the groups of the blocks around them.
bool overlap_find(struct amount *nested, struct tally *tally, const struct trace *trace,
                  const struct selection *selection, uint64_t position, struct error *err);
