// `fragmentation`: how full a heap's ranges are, and who keeps pages in use.
#pragma once

#include "analysis/select/block_list.h"
#include "analysis/space/fragmentation.h"
#include "engine/answer.h"

struct fragmentation_answer {
    struct moment at;
    struct fragmentation map; // If --top leaves ranges out, the emptiest come first.

    bool has_cell; // Of --cell-at.
    struct address_range cell;
    struct block_list cell_blocks; // It can be read once.
};

extern const struct query FRAGMENTATION_QUERY;

// Sorts the ranges, but only when there are more than `top` and that is not 0.
void fragmentation_put_emptiest_first(struct fragmentation *map, uint64_t top);
