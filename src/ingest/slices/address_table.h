// What became of each address that a slice has used so far. A zeroed table must be cleared first.
#pragma once

#include "base/containers/map.h"

// Or 1 + the place of its block among the slice's births.
enum { ADDRESS_IS_NEW = 0, ADDRESS_IS_FREE = INT32_MAX };

struct address_slot {
    uint64_t address;
    uint32_t heap;
    uint32_t state;
};

struct address_table {
    struct address_slot *slots;
    size_t capacity, count; // The first is a power of two.
};

void address_table_free(struct address_table *table);
// Keeps about as much room as it has needed.
void address_table_clear(struct address_table *table);
void address_table_grow(struct address_table *table);

// Programs work on neighbouring blocks together, so these get neighbouring slots, and none of them
// take each other's.
static inline size_t address_table_home(uint32_t heap, uint64_t address) {
    enum { WINDOW_BITS = 14, SLOT_BITS = 5 };
    size_t window = (size_t)(((address >> WINDOW_BITS) + heap) * 0x9e3779b97f4a7c15u >> 40);
    return window + (address % (1 << WINDOW_BITS) >> SLOT_BITS);
}

static inline struct address_slot *address_table_slot(const struct address_table *table,
                                                      size_t index) {
    return &table->slots[index & (table->capacity - 1)];
}

// The steps depend on the address, so that a dense run of addresses makes no long search.
static inline struct address_slot *address_table_probe(const struct address_table *table,
                                                       uint32_t heap, uint64_t address) {
    size_t index = address_table_home(heap, address);
    for (size_t step = 1;; index += step, step = (size_t)(hash_u64(address) >> 32) | 1) {
        struct address_slot *slot = address_table_slot(table, index);
        if (((slot->address == address) & (slot->heap == heap)) | (slot->state == ADDRESS_IS_NEW))
            return slot;
    }
}

// The caller must give a new slot another state before the next call.
static inline struct address_slot *address_table_find(struct address_table *table, uint32_t heap,
                                                      uint64_t address) {
    if (UNLIKELY(table->count > table->capacity / 8 * 3))
        address_table_grow(table);
    struct address_slot *slot = address_table_probe(table, heap, address);
    table->count += slot->state == ADDRESS_IS_NEW;
    slot->address = address;
    slot->heap = heap;
    return slot;
}
