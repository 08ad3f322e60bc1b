// Finds the address ranges that hold an address. Ranges may overlap. Add them all, sort once, then
// search. A zeroed index is empty.
#pragma once

#include "base/containers/array.h"

struct indexed_range {
    uint64_t start, end; // `end` is outside the range.
    uint64_t reach;      // The highest `end` of this range and those sorted before it.
    size_t value;
};

struct range_index {
    ARRAY(struct indexed_range) ranges;
};

struct range_search {
    const struct indexed_range *ranges;
    size_t remaining;
    uint64_t addr;
};

// Ignores an empty or reversed range.
void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t value);
void range_index_sort(struct range_index *index);
void range_index_free(struct range_index *index);

struct range_search range_index_search(const struct range_index *index, uint64_t addr);
// The next range that holds the address, the latest start first. NULL after the last.
const struct indexed_range *range_search_next(struct range_search *search);

// Of the ranges that hold the address, the one with the lowest or highest value; NULL if none.
const struct indexed_range *range_index_lowest(const struct range_index *index, uint64_t addr);
const struct indexed_range *range_index_highest(const struct range_index *index, uint64_t addr);
