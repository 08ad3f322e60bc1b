// Shares out the unused bytes of each page among the blocks that keep it in use, by their bytes.
#pragma once

#include "analysis/space/layout.h"
#include "analysis/tree/branch.h"
#include "base/containers/range_map.h"

struct page_share {
    struct group_key key;
    uint64_t bytes; // In this page.
    bool is_selected;
    bool is_in_all, is_in_mostly_empty; // An earlier page has counted the block in that tally.
};

struct blamed_page {
    uint64_t address;
    bool is_mostly_empty;
};

// Set the tallies, and the branch if there is one; the rest starts as zeros.
struct blame {
    struct tally *all, *mostly_empty; // The latter is of the pages that are under half full.
    struct branch *branch;
    ARRAY(struct blamed_page) pages; // For which its blocks are blamed, in the heap under way.
    const struct range_map *cores;
    uint64_t page, used;
    ARRAY(struct page_share) shares;
};

void blame_free(struct blame *blame);

// A page counts only as far as it lies in the cores, if it does at all. They are borrowed.
void blame_begin_heap(struct blame *blame, const struct range_map *cores);
// In order of address, and apart: `start` may be above the block's own.
void blame_add(struct blame *blame, const struct placed_block *block, uint64_t start);
void blame_end_heap(struct blame *blame);
