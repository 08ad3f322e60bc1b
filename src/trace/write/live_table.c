#include "trace/write/live_table.h"

enum { FIRST_CAPACITY = 16 * LIVE_WINDOW };

void live_table_free(struct live_table *table) {
    for (size_t i = 0; i < COUNT_OF(table->shards); i++)
        free(table->shards[i].slots);
    array_free(&table->blocks);
    array_free(&table->unused_places);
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

uint32_t live_shard_grow(struct live_shard *shard, uint32_t hash) {
    struct live_shard old = *shard;
    shard->capacity = old.capacity == 0                         ? FIRST_CAPACITY
                      : old.capacity < LIVE_DENSE_FROM_CAPACITY ? old.capacity * 2
                                                                : old.capacity / 8 * 11;
    shard->window_starts = shard->capacity - LIVE_WINDOW;
    shard->slots = memory_zeroed_for_lookups(shard->capacity, sizeof *shard->slots);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i].place)
            shard->slots[empty_slot_for(shard, old.slots[i].hash)] = old.slots[i];
    free(old.slots);
    return empty_slot_for(shard, hash);
}

void live_shard_close_hole(struct live_shard *shard, uint32_t hole) {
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
}
