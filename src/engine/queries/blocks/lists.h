// `blocks` and `search`: single blocks, with their stacks.
#pragma once

#include "analysis/select/block_list.h"
#include "engine/answer.h"

struct list_answer {
    struct block_list list;     // Past the rows to skip. It can be read once.
    struct moment at;           // Of `blocks`.
    struct address_range range; // Of `search`.
};

extern const struct query BLOCKS_QUERY, SEARCH_QUERY;
