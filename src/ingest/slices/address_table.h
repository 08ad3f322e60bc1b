// What became of each address that a slice has used so far. A zeroed table must be cleared first.
//
// A slot is four bytes, so that the table stays in the cache. It has no address of its own, and
// names the birth or the death in the span that has it.
#pragma once

#include "base/containers/map.h"
#include "trace/model/format.h"
#include "trace/write/paired_span.h"
#include "wire/compiler.h"

enum address_state {
    ADDRESS_IS_NEW,
    ADDRESS_IS_LIVE,       // The slot's place is among the births.
    ADDRESS_WAS_FREED,     // So it is here.
    ADDRESS_WAS_INHERITED, // An older block has died there. The place is among the deaths.
};

// A slot is a tag, a state and a place, from its high bits down.
enum { ADDRESS_PLACE_BITS = TABLE_ROW_BITS + 1, ADDRESS_TAG_SHIFT = ADDRESS_PLACE_BITS + 2 };
enum { ADDRESS_TABLE_HEAPS = 1 << (32 - ADDRESS_TAG_SHIFT) };

// A block to look for in the live table.
struct live_key {
    uint64_t address;
    uint32_t hash; // The address's part.
    uint32_t heap; // A place among the slice's heaps.
};

typedef ARRAY(struct live_key) live_key_array;

struct address_table {
    uint32_t *slots;
    uint32_t mask; // The count of slots, less 1.
    uint32_t capacity;
};

struct address_key {
    uint32_t home;
    // Its heap, mixed with a hash of the address. So most other addresses are passed over with no
    // look at them, and an equal address with an equal tag is on the same heap.
    uint32_t tag;
};

void address_table_free(struct address_table *table);
// With room for that many addresses.
void address_table_clear(struct address_table *table, size_t most_addresses);

// Programs work on neighbouring blocks together, so these get neighbouring slots, and none of them
// take each other's. `heap` is below ADDRESS_TABLE_HEAPS.
static inline struct address_key address_key_of(uint32_t heap, uint64_t address) {
    enum { WINDOW_BITS = 12, SLOT_BITS = 4, SLOTS_BETWEEN_HEAPS = 257 };
    uint32_t window = (uint32_t)((address >> WINDOW_BITS) * 0x9e3779b97f4a7c15u >> 32);
    return (struct address_key){.home = (window >> (32 - ADDRESS_TAG_SHIFT)) +
                                        (uint32_t)(address >> SLOT_BITS) +
                                        heap * SLOTS_BETWEEN_HEAPS,
                                .tag = window % ADDRESS_TABLE_HEAPS ^ heap};
}

static inline uint32_t address_slot(struct address_key key, enum address_state state,
                                    size_t place) {
    return key.tag << ADDRESS_TAG_SHIFT | (uint32_t)state << ADDRESS_PLACE_BITS | (uint32_t)place;
}

static inline enum address_state address_slot_state(uint32_t slot) {
    return (enum address_state)(slot >> ADDRESS_PLACE_BITS & 3);
}

static inline uint32_t address_slot_place(uint32_t slot) {
    return slot % (1 << ADDRESS_PLACE_BITS);
}

// The address's slot, or the empty one where it would go. The first step stays in the cache line.
// Later ones depend on the address, so that a dense run of addresses makes no long search.
static inline uint32_t *address_table_find(struct address_table table,
                                           const struct paired_birth *births,
                                           const struct live_key *deaths, struct address_key key,
                                           uint64_t address) {
    for (uint32_t index = key.home, step = 1;;
         index += step, step = (uint32_t)(hash_u64(address) >> 32) | 1) {
        uint32_t *slot = &table.slots[index & table.mask];
        if (!*slot)
            return slot;
        if (*slot >> ADDRESS_TAG_SHIFT != key.tag)
            continue;
        uint32_t place = address_slot_place(*slot);
        if (LIKELY(address == (address_slot_state(*slot) == ADDRESS_WAS_INHERITED
                                   ? deaths[place].address
                                   : births[place].address)))
            return slot;
    }
}
