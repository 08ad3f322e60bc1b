// `fragmentation`: how full a heap's ranges are, and who keeps pages in use.
#pragma once

#include "analysis/objects/graph/paths.h"
#include "analysis/select/block_list.h"
#include "analysis/space/fragmentation.h"
#include "engine/answer.h"
#include "engine/queries/objects/graph_source.h"

struct found_splitter {
    struct splitter splitter;
    struct address_range addresses;
    struct block_list blocks; // It can be read once.
};

struct fragmentation_answer {
    struct moment at;
    struct fragmentation map; // If --top leaves ranges out, the emptiest come first.

    bool has_cell; // Of --cell-at.
    struct address_range cell;
    struct block_list cell_blocks; // It can be read once.

    // Every range is a core of under 256 KiB, as on a microcontroller, where pages mean nothing.
    bool is_small;
    struct found_splitter splitters[MOST_SPLITTERS]; // Of a small map only.
    size_t splitter_count;

    // If `source.dump` is set, these two are the whole answer.
    struct graph_source source;
    struct graph_paths paths;
};

extern const struct query FRAGMENTATION_QUERY;

// Sorts the ranges, but only when there are more than `top` and that is not 0.
void fragmentation_put_emptiest_first(struct fragmentation *map, uint64_t top);
