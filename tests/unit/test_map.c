// The hash map and the string table.
#include "base/containers/string_table.h"
#include "support/random.h"
#include "support/testing.h"

enum { KEYS = 3000 };

// Keys that differ only in one half, so that both halves must be compared.
static uint64_t key_at(uint64_t index) {
    return index % 2 ? ~(index << 32) : index;
}

static void check_against_an_array(uint64_t seed) {
    struct random random = {seed};
    CLEANUP(map_free) struct map map = {0};
    uint32_t values[KEYS] = {0};
    size_t keys = seed % 2 ? KEYS : 12, count = 0;
    for (int step = 0; step < 20000; step++) {
        uint64_t index = random_below(&random, keys);
        EXPECT_EQUAL(map_get(&map, key_at(index)), values[index]);
        count -= values[index] != 0;
        values[index] = random_one_in(&random, 3) ? 0 : random_id(&random, 1, UINT32_MAX);
        count += values[index] != 0;
        if (values[index])
            map_put(&map, key_at(index), values[index]);
        else
            map_remove(&map, key_at(index));
        EXPECT_EQUAL(map.count, count);
    }
}

TEST(a_map_agrees_with_an_array_through_puts_and_removals) {
    for_each_seed(4, check_against_an_array);
}

TEST(a_zeroed_map_is_empty_and_holds_the_extreme_keys) {
    CLEANUP(map_free) struct map map = {0};
    map_remove(&map, 0);
    EXPECT_EQUAL(map_get(&map, 0), 0);
    map_put(&map, 0, 5);
    map_put(&map, UINT64_MAX, 6);
    EXPECT_EQUAL(map_get(&map, 0), 5);
    EXPECT_EQUAL(map_get(&map, UINT64_MAX), 6);
}

TEST(equal_texts_get_one_dense_id) {
    CLEANUP(strings_free) struct strings strings = {0};
    EXPECT_EQUAL(strings_add(&strings, ""), 0);
    EXPECT_EQUAL(strings_add(&strings, "main"), 1);
    EXPECT_EQUAL(strings_add(&strings, "ma"), 2);
    EXPECT_EQUAL(strings_add_bytes(&strings, "mainly", 4), 1);
    EXPECT_EQUAL(strings_add_bytes(&strings, "ma\0in", 5), 2);
    EXPECT_EQUAL(strings_count(&strings), 3);
    EXPECT_TEXT(strings_get(&strings, 2), "ma");
}

TEST(texts_stay_where_they_are_as_the_table_grows) {
    CLEANUP(strings_free) struct strings strings = {0};
    const char *first = strings_get(&strings, strings_add(&strings, "first"));
    for (unsigned i = 0; i < KEYS; i++) {
        CLEANUP(memory_cleanup) char *text = memory_format("%u", i);
        EXPECT_EQUAL(strings_add(&strings, text), i + 2);
    }
    EXPECT(strings_get(&strings, 1) == first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_through_puts_and_removals),
        cmocka_unit_test(a_zeroed_map_is_empty_and_holds_the_extreme_keys),
        cmocka_unit_test(equal_texts_get_one_dense_id),
        cmocka_unit_test(texts_stay_where_they_are_as_the_table_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
