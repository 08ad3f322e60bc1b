// The map of address ranges, beside an array with a tag for every address.
#include "base/containers/range_map.h"
#include "support/random.h"
#include "support/testing.h"

enum { ADDRESSES = 6000 };

static void expect_same(const struct range_map *map, const uint64_t *tags, bool is_joined) {
    uint64_t address = 0, last_tag = 0;
    range_map_each (range, map) {
        EXPECT(range->start >= address && range->start < range->end && range->end <= ADDRESSES);
        EXPECT(!is_joined || range->start > address || range->tag != last_tag);
        for (; address < range->end; address++)
            EXPECT_EQUAL(address < range->start ? 0 : range->tag, tags[address]);
        last_tag = range->tag;
    }
    for (; address < ADDRESSES; address++)
        EXPECT_EQUAL(tags[address], 0);
}

static void check_against_an_array(uint64_t seed) {
    struct random random = {seed};
    CLEANUP(range_map_free) struct range_map map = {0};
    uint64_t tags[ADDRESSES] = {0};
    bool is_joined = seed % 2;
    for (int step = 0; step < 12000; step++) {
        uint64_t start = random_below(&random, ADDRESSES), tag = random_below(&random, 4);
        uint64_t size = random_below(&random, random_one_in(&random, 1500) ? 3000 : 5);
        uint64_t end = min_u64(start + size, ADDRESSES), covered = 0;
        for (uint64_t address = start; address < end; address++) {
            covered += tags[address] != 0;
            tags[address] = tag;
        }
        EXPECT_EQUAL(range_map_covered(&map, start, end), covered);
        if (tag == 0)
            range_map_clear(&map, start, end);
        else
            (is_joined ? range_map_join : range_map_set)(&map, (struct range){start, end, tag});
        if (step % 200 == 0)
            expect_same(&map, tags, is_joined);
    }
    EXPECT(map.leaves.count > 1);
    expect_same(&map, tags, is_joined);
}

TEST(a_range_map_agrees_with_an_array) {
    for_each_seed(6, check_against_an_array);
}

TEST(a_range_that_would_wrap_stops_at_the_last_address) {
    CLEANUP(range_map_free) struct range_map map = {0};
    range_map_set(&map, range_of(UINT64_MAX - 10, 100, 1));
    EXPECT_EQUAL(range_map_covered(&map, 0, UINT64_MAX), 10);
    EXPECT(!range_map_at(&map, 5));
    range_map_clear(&map, 0, UINT64_MAX);
    EXPECT_EQUAL(map.leaves.count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_map_agrees_with_an_array),
        cmocka_unit_test(a_range_that_would_wrap_stops_at_the_last_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
