// Address ranges that do not overlap, in order, each with a number. A zeroed map is empty.
#pragma once

#include "base/containers/array.h"

struct range {
    uint64_t start, end;
    uint64_t tag;
};

// Ranges stop short of the very last address.
static inline struct range range_of(uint64_t address, uint64_t size, uint64_t tag) {
    return (struct range){.start = address, .end = add_saturating(address, size), .tag = tag};
}

struct range_leaf_entry {
    uint64_t end; // Of its last range. No leaf is empty.
    struct range_leaf *leaf;
};

struct range_map {
    ARRAY(struct range_leaf_entry) leaves;
};

void range_map_free(struct range_map *map);

// Takes the place of whatever it overlaps.
void range_map_set(struct range_map *map, struct range range);
// The same, and it becomes one with neighbours that touch it and have its tag.
void range_map_join(struct range_map *map, struct range range);
void range_map_clear(struct range_map *map, uint64_t start, uint64_t end);

// The first range that ends after the address, or NULL. Valid until the map changes.
const struct range *range_map_after(const struct range_map *map, uint64_t address);

// The range that holds the address, or NULL.
static inline const struct range *range_map_at(const struct range_map *map, uint64_t address) {
    const struct range *range = range_map_after(map, address);
    return range && range->start <= address ? range : NULL;
}

// How many of the bytes from `start` up to `end` lie in ranges.
uint64_t range_map_covered(const struct range_map *map, uint64_t start, uint64_t end);

// Visits the ranges that overlap `from` up to `to`.
#define range_map_each_in(item, map, from, to)                                                     \
    for (const struct range *item = range_map_after(map, from); item && item->start < (to);        \
         item = range_map_after(map, item->end))

#define range_map_each(item, map) range_map_each_in (item, map, 0, UINT64_MAX)
