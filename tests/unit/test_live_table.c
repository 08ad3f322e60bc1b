// The recorder's table of live blocks, against an array with a place for every possible block.
#include "support/random.h"
#include "support/testing.h"
#include "trace/write/live_table.h"

enum { CANDIDATES = 30000, CLUSTERED_CANDIDATES = 3000 };

struct candidate {
    struct heap_id heap;
    uint64_t address;
};

typedef struct candidate layout(uint32_t index);

static void toggle(struct live_table *table, struct candidate candidate, uint32_t *place) {
    struct live_cursor cursor = live_table_find(table, candidate.heap, candidate.address);
    EXPECT_EQUAL(cursor.block ? (size_t)(cursor.block - table->blocks.items) + 1 : 0, *place);
    if (cursor.block) {
        EXPECT_EQUAL(cursor.block->size, ~candidate.address);
        live_table_remove(table, &cursor);
        *place = 0;
        return;
    }
    struct block *block = live_table_insert(table, &cursor);
    *block = (struct block){.address = candidate.address, .size = ~candidate.address, .site = {1}};
    *place = (uint32_t)(block - table->blocks.items) + 1;
}

static void check_layout(layout *candidate_at, uint32_t count) {
    struct random random = {count};
    CLEANUP(live_table_free) struct live_table table = {0};
    CLEANUP(memory_cleanup) uint32_t *places = memory_zeroed(count, sizeof *places);
    size_t live = 0, most_live = 0;
    for (uint32_t step = 0; step < 4 * count; step++) {
        uint32_t index = random_id(&random, 0, count - 1);
        toggle(&table, candidate_at(index), &places[index]);
        live = places[index] ? live + 1 : live - 1;
        most_live = max_u64(most_live, live);
        EXPECT_EQUAL(table.count, live);
    }
    // A checkpoint walks the places, and counts on these.
    EXPECT_EQUAL(table.blocks.count, most_live);
    size_t used_places = 0;
    array_each (block, &table.blocks)
        used_places += id_is_set(block->site);
    EXPECT_EQUAL(used_places, live);

    for (uint32_t index = 0; index < count; index++)
        if (places[index])
            toggle(&table, candidate_at(index), &places[index]);
    EXPECT_EQUAL(table.count, 0);
}

static struct candidate as_malloc_does(uint32_t index) {
    return (struct candidate){{1}, 0x55550000 + UINT64_C(32) * index};
}

static struct candidate a_megabyte_apart(uint32_t index) {
    return (struct candidate){{1}, UINT64_MAX - ((uint64_t)index << 20)};
}

static struct candidate a_byte_apart(uint32_t index) {
    return (struct candidate){{1}, index};
}

static struct candidate in_many_heaps(uint32_t index) {
    // Heaps that differ only in their highest byte share a window of slots.
    return (struct candidate){{1 + (index / 3 % 100) + (index / 300 << 24)}, index % 3};
}

TEST(blocks_are_found_and_keep_their_places_as_the_table_grows) {
    check_layout(as_malloc_does, CANDIDATES);
    check_layout(a_megabyte_apart, CANDIDATES);
}

TEST(addresses_that_overflow_their_window_are_told_apart) {
    check_layout(a_byte_apart, CLUSTERED_CANDIDATES);
}

TEST(one_address_can_be_live_in_many_heaps) {
    check_layout(in_many_heaps, CANDIDATES);
}

static uint64_t last_window_address;

static struct candidate in_the_last_window(uint32_t index) {
    return (struct candidate){{1}, last_window_address + index};
}

TEST(a_run_of_slots_may_wrap_round_the_end_of_a_shard) {
    enum { KIB = 1024, TOP_BITS = 10 };
    while (live_hash((struct heap_id){1}, last_window_address) >> (32 - TOP_BITS) !=
           (1 << TOP_BITS) - 1)
        last_window_address += KIB;
    check_layout(in_the_last_window, KIB);
}

TEST(a_shard_that_has_become_dense_still_finds_every_block) {
    enum { BLOCKS = 3300000 };
    CLEANUP(live_table_free) struct live_table table = {0};
    for (uint32_t index = 0; index < BLOCKS; index++)
        toggle(&table, as_malloc_does(index), &(uint32_t){0});
    // Until then, it doubles.
    EXPECT(__builtin_popcount(table.shards[0].capacity) > 1);
    for (uint32_t index = 0; index < BLOCKS; index += 7)
        toggle(&table, as_malloc_does(index), &(uint32_t){index + 1});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_found_and_keep_their_places_as_the_table_grows),
        cmocka_unit_test(addresses_that_overflow_their_window_are_told_apart),
        cmocka_unit_test(one_address_can_be_live_in_many_heaps),
        cmocka_unit_test(a_run_of_slots_may_wrap_round_the_end_of_a_shard),
        cmocka_unit_test(a_shard_that_has_become_dense_still_finds_every_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
