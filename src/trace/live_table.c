#include "trace/live_table.h"

// A small shard stays sparse, for speed; a large one gets dense, for memory.
enum { FIRST_CAPACITY = 16 * LIVE_WINDOW, DENSE_FROM_CAPACITY = 1 << 20 };

void live_table_free(struct live_table *table) {
    for (size_t i = 0; i < COUNT_OF(table->shards); i++)
        free(table->shards[i].slots);
    array_free(&table->blocks);
    *table = (struct live_table){0};
}

static uint32_t next_slot(const struct live_shard *shard, uint32_t slot) {
    return slot + 1 == shard->capacity ? 0 : slot + 1;
}

static uint32_t distance(const struct live_shard *shard, uint32_t from, uint32_t to) {
    return to >= from ? to - from : to + shard->capacity - from;
}

static uint32_t empty_slot_for(const struct live_shard *shard, uint32_t hash) {
    uint32_t slot = live_home(shard, hash);
    while (shard->slots[slot].place)
        slot = next_slot(shard, slot);
    return slot;
}

static bool is_full(const struct live_shard *shard) {
    return shard->capacity < DENSE_FROM_CAPACITY ? shard->count >= shard->capacity / 8 * 3
                                                 : shard->count >= shard->capacity / 4 * 3;
}

static void grow(struct live_shard *shard) {
    struct live_shard old = *shard;
    shard->capacity = old.capacity == 0                    ? FIRST_CAPACITY
                      : old.capacity < DENSE_FROM_CAPACITY ? old.capacity * 2
                                                           : old.capacity / 8 * 11;
    shard->window_starts = shard->capacity - LIVE_WINDOW;
    shard->slots = memory_zeroed_for_lookups(shard->capacity, sizeof *shard->slots);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i].place)
            shard->slots[empty_slot_for(shard, old.slots[i].hash)] = old.slots[i];
    free(old.slots);
}

struct block *live_table_insert(struct live_table *table, const struct live_cursor *cursor) {
    struct live_shard *shard = cursor->shard;
    uint32_t slot = cursor->slot;
    if (UNLIKELY(is_full(shard))) {
        grow(shard);
        slot = empty_slot_for(shard, cursor->hash);
    }
    uint32_t place = table->first_unused;
    if (place) {
        table->first_unused = (uint32_t)table->blocks.items[place - 1].size;
        if (table->first_unused)
            __builtin_prefetch(&table->blocks.items[table->first_unused - 1].size);
    } else {
        array_reserve(&table->blocks, table->blocks.count + 1);
        place = (uint32_t)++table->blocks.count;
    }
    shard->slots[slot] = (struct live_slot){cursor->hash, place};
    shard->count++;
    table->count++;
    return &table->blocks.items[place - 1];
}

void live_table_remove(struct live_table *table, const struct live_cursor *cursor) {
    struct live_shard *shard = cursor->shard;
    uint32_t hole = cursor->slot;
    cursor->block->site = 0;
    cursor->block->size = table->first_unused;
    table->first_unused = shard->slots[hole].place;

    // Later slots of the same run move back, so that no search stops early at the hole.
    for (uint32_t next = next_slot(shard, hole); shard->slots[next].place;
         next = next_slot(shard, next)) {
        uint32_t home = live_home(shard, shard->slots[next].hash);
        if (distance(shard, home, next) >= distance(shard, hole, next)) {
            shard->slots[hole] = shard->slots[next];
            hole = next;
        }
    }
    shard->slots[hole].place = 0;
    shard->count--;
    table->count--;
}
