// Puts up to a table's worth of blocks in order of birth, without moving them: each key holds a
// birth in its high bits, and in its low bits the block's index in the caller's array.
#pragma once

#include "base/containers/radix_sort.h"
#include "trace/model/format.h"

// How many rows ahead a block is fetched, since the order of birth is not the one that they lie in.
enum { BIRTH_ORDER_LOOK_AHEAD = 24 };

// A zeroed one is empty, and reuses its memory.
struct birth_order {
    u64_array keys, scratch;
};

static inline void birth_order_free(struct birth_order *order) {
    array_free(&order->keys);
    array_free(&order->scratch);
}

static inline void birth_order_add(struct birth_order *order, uint64_t birth, size_t index) {
    array_push(&order->keys, birth << TABLE_ROW_BITS | index);
}

static inline void birth_order_sort(struct birth_order *order) {
    // Counted from the oldest, the births have fewer digits to sort by.
    uint64_t least = UINT64_MAX;
    array_each (key, &order->keys)
        least = min_u64(least, *key);
    least -= least % TABLE_MAX_ROWS;
    array_each (key, &order->keys)
        *key -= least;
    radix_sort(&order->keys, TABLE_ROW_BITS, &order->scratch);
}

// The caller's index of the block at a place in the order. Past the end it is the last block's, so
// that looking ahead needs no care.
static inline size_t birth_order_index(const struct birth_order *order, size_t place) {
    return order->keys.items[min_u64(place, order->keys.count - 1)] % TABLE_MAX_ROWS;
}
