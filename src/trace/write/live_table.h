// The blocks that are live now, by heap and address, in under 60 bytes each. A zeroed table is
// empty.
//
// Blocks keep their place in `blocks`, so a checkpoint can walk them a piece at a time while they
// change. The index is in shards that grow one by one, so that growing never stalls the recorder
// for long or doubles its memory.
#pragma once

#include "base/containers/array.h"
#include "base/containers/map.h"
#include "trace/model/model.h"

enum { LIVE_SHARD_BITS = 2, LIVE_WINDOW = 256, LIVE_DENSE_FROM_CAPACITY = 1 << 20 };

struct live_slot {
    uint32_t hash;
    uint32_t place; // 1 + index in `blocks`; 0 marks an empty slot.
};

struct live_shard {
    struct live_slot *slots;
    uint32_t capacity;
    uint32_t window_starts; // The capacity, less a window.
    uint32_t count;
};

struct live_table {
    ARRAY(struct block) blocks; // An unused place has site 0.
    u32_array unused_places;
    size_t count;
    struct live_shard shards[1 << LIVE_SHARD_BITS];
};

// Where a block is, or where it would go. Valid until the table changes.
struct live_cursor {
    struct live_shard *shard;
    uint32_t hash;
    uint32_t slot;
    struct block *block; // NULL when there is none.
};

void live_table_free(struct live_table *table);

// Programs work on neighbouring blocks together, so each KiB of addresses gets one window of slots
// and a run of operations touches few pages. The hash's low byte is the place in the window.
static inline uint32_t live_hash_of_address(uint64_t address) {
    return (uint32_t)(hash_u64(address >> 10) >> 40) << 8 | (uint8_t)(address >> 2);
}

// Every heap gets another, so equal hashes and addresses mean equal heaps.
static inline uint32_t live_hash_of_heap(struct heap_id heap) {
    return heap.value * 0x9e3779b1u << 8 | heap.value >> 24;
}

// The sum of its parts, which may be worked out apart.
static inline uint32_t live_hash(struct heap_id heap, uint64_t address) {
    return live_hash_of_address(address) + live_hash_of_heap(heap);
}

static inline uint32_t live_home(const struct live_shard *shard, uint32_t hash) {
    uint32_t window = (hash & ~(LIVE_WINDOW - 1u)) << LIVE_SHARD_BITS;
    return (uint32_t)((uint64_t)window * shard->window_starts >> 32) + hash % LIVE_WINDOW;
}

// Where a search starts, for the caller to prefetch; NULL in an empty shard. (gcc discards a call
// to a function that does nothing but prefetch.)
static inline const struct live_slot *live_table_home(const struct live_table *table,
                                                      uint32_t hash) {
    const struct live_shard *shard = &table->shards[hash >> (32 - LIVE_SHARD_BITS)];
    return shard->slots ? shard->slots + live_home(shard, hash) : NULL;
}

// The block that a search will probably find, to prefetch once its slot has arrived.
static inline const struct block *live_table_guess(const struct live_table *table, uint32_t hash) {
    const struct live_slot *home = live_table_home(table, hash);
    if (UNLIKELY(!home))
        return NULL;
    // The first slot's place if its hash matches, or else the second's, which exists because the
    // last slot is nobody's home. A branch would wait for the slots, and be mispredicted.
    uint32_t place = home[home[0].hash != hash].place;
    return table->blocks.items + (place - (place != 0));
}

static inline struct live_cursor live_table_find_hashed(struct live_table *table, uint32_t hash,
                                                        uint64_t address) {
    struct live_shard *shard = &table->shards[hash >> (32 - LIVE_SHARD_BITS)];
    struct live_cursor cursor = {
        .shard = shard, .hash = hash, .slot = live_home(shard, hash), .block = NULL};
    while (shard->slots && shard->slots[cursor.slot].place) {
        struct live_slot slot = shard->slots[cursor.slot];
        if (slot.hash == hash && table->blocks.items[slot.place - 1].address == address) {
            cursor.block = &table->blocks.items[slot.place - 1];
            break;
        }
        cursor.slot = cursor.slot + 1 == shard->capacity ? 0 : cursor.slot + 1;
    }
    return cursor;
}

static inline struct live_cursor live_table_find(struct live_table *table, struct heap_id heap,
                                                 uint64_t address) {
    return live_table_find_hashed(table, live_hash(heap, address), address);
}

// A small shard stays sparse, for speed; a large one gets dense, for memory.
static inline bool live_shard_is_full(const struct live_shard *shard) {
    return shard->count >= (shard->capacity < LIVE_DENSE_FROM_CAPACITY ? shard->capacity / 8 * 3
                                                                       : shard->capacity / 4 * 3);
}

// Returns an empty slot for the hash.
uint32_t live_shard_grow(struct live_shard *shard, uint32_t hash);
// Empties a slot that others may have had to pass.
void live_shard_close_hole(struct live_shard *shard, uint32_t hole);

// Where live_table_find() found nothing. The caller fills in the block that it returns.
static inline struct block *live_table_insert(struct live_table *table,
                                              const struct live_cursor *cursor) {
    enum { LOOK_AHEAD = 8 };
    struct live_shard *shard = cursor->shard;
    uint32_t slot =
        UNLIKELY(live_shard_is_full(shard)) ? live_shard_grow(shard, cursor->hash) : cursor->slot;
    u32_array *unused = &table->unused_places;
    uint32_t place;
    if (unused->count) {
        // The place that will be taken some blocks from now is fetched meanwhile.
        place = unused->items[--unused->count];
        const struct block *later =
            &table->blocks
                 .items[unused->items[unused->count - min_u64(unused->count, LOOK_AHEAD)] - 1];
        __builtin_prefetch(later, 1);
        __builtin_prefetch(&later->scope, 1);
    } else {
        array_reserve(&table->blocks, table->blocks.count + 1);
        place = (uint32_t)++table->blocks.count;
    }
    shard->slots[slot] = (struct live_slot){.hash = cursor->hash, .place = place};
    shard->count++;
    table->count++;
    return &table->blocks.items[place - 1];
}

static inline void live_table_remove(struct live_table *table, const struct live_cursor *cursor) {
    struct live_shard *shard = cursor->shard;
    uint32_t slot = cursor->slot;
    cursor->block->site = NO_SITE;
    array_push(&table->unused_places, shard->slots[slot].place);
    if (slot + 1 == shard->capacity || shard->slots[slot + 1].place)
        live_shard_close_hole(shard, slot);
    else
        shard->slots[slot].place = 0;
    shard->count--;
    table->count--;
}
