// The radix sort, and the sorter that spills to a file.
#include "base/containers/radix_sort.h"
#include "base/containers/sorter.h"
#include "support/random.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <string.h>

static int compare_keys(const void *a, const void *b) {
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(keys_equal_above_the_low_bit_keep_their_order) {
    static const uint64_t given[] = {0x25, 0x19, 0xf000000000000000, 0x21, 0x13, 0x07};
    static const uint64_t sorted[] = {0x07, 0x19, 0x13, 0x25, 0x21, 0xf000000000000000};
    CLEANUP(array_cleanup) u64_array keys = {0};
    CLEANUP(array_cleanup) u64_array scratch = {0};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        array_push(&keys, given[i]);
    radix_sort(&keys, 4, &scratch);
    EXPECT_EQUAL(keys.count, COUNT_OF(sorted));
    assert_memory_equal(keys.items, sorted, sizeof sorted);
}

static void check_radix_sort(uint64_t seed) {
    struct random random = {seed};
    CLEANUP(array_cleanup) u64_array keys = {0};
    CLEANUP(array_cleanup) u64_array expected = {0};
    CLEANUP(array_cleanup) u64_array scratch = {0};
    for (uint64_t left = seed < 3 ? seed : random_below(&random, 3000); left; left--) {
        array_push(&keys, random_next(&random) >> seed % 64);
        array_push(&expected, *array_last(&keys));
    }
    array_sort(&expected, compare_keys);
    radix_sort(&keys, 0, &scratch);
    EXPECT_EQUAL(keys.count, expected.count);
    for (size_t i = 0; i < expected.count; i++)
        EXPECT_EQUAL(keys.items[i], expected.items[i]);
}

TEST(the_radix_sort_agrees_with_qsort_for_keys_of_every_width) {
    for_each_seed(64, check_radix_sort);
}

static uint64_t quarter_of(const void *record) {
    return *(const uint64_t *)record / 4;
}

// Returns whether it used a file.
static bool check_sorter(size_t count, size_t records_in_memory, uint64_t limit) {
    testing_describe("%zu records, %zu in memory, limit %zu", count, records_in_memory,
                     (size_t)limit);
    struct random random = {count + limit};
    CLEANUP(sorter_free)
    struct sorter sorter = {sizeof(uint64_t), compare_keys, limit,
                            records_in_memory * sizeof(uint64_t)};
    sorter.leading_key = (count + limit) % 2 ? quarter_of : NULL;
    CLEANUP(array_cleanup) u64_array expected = {0};
    struct error err;
    for (size_t i = 0; i < count; i++) {
        array_push(&expected, random_below(&random, count));
        EXPECT_OK(sorter_add(&sorter, array_last(&expected), &err), err);
        EXPECT(!records_in_memory || sorter.records.count <= max_u64(sorter.memory_bytes, 16));
    }
    array_sort(&expected, compare_keys);
    const void *record;
    for (size_t i = 0; i < expected.count && (!limit || i < limit); i++) {
        EXPECT_OK(sorter_next(&sorter, &record, &err), err);
        EXPECT(record);
        EXPECT_EQUAL(*(const uint64_t *)record, expected.items[i]);
    }
    for (int again = 0; again < 2; again++) {
        EXPECT_OK(sorter_next(&sorter, &record, &err), err);
        EXPECT(!record);
    }
    return sorter.file != NULL;
}

TEST(the_sorter_gives_the_first_records_in_order_whatever_its_memory) {
    static const size_t counts[] = {0, 1, 2, 63, 64, 65, 128, 1000}, memories[] = {0, 1, 3, 64};
    static const uint64_t limits[] = {0, 1, 32, 33, 64, 2000, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        for (size_t j = 0; j < COUNT_OF(memories); j++)
            for (size_t k = 0; k < COUNT_OF(limits); k++)
                check_sorter(counts[i], memories[j], limits[k]);
}

TEST(the_sorter_uses_a_file_only_when_the_wanted_records_do_not_fit) {
    EXPECT(!check_sorter(99, 100, 0));
    EXPECT(check_sorter(20000, 100, 0));
    EXPECT(!check_sorter(20000, 100, 50));
    EXPECT(!check_sorter(20000, 0, 10));
}

TEST(a_missing_temporary_directory_is_named_with_a_remedy) {
    const char *missing = scratch_path("missing");
    const char *setting = getenv("TMPDIR");
    CLEANUP(memory_cleanup) char *saved = memory_copy_text(setting ? setting : "");
    CLEANUP(sorter_free) struct sorter sorter = {sizeof(uint64_t), compare_keys, 0, 16};
    struct error err = {0};
    uint64_t record = 1;
    EXPECT_OK(sorter_add(&sorter, &record, &err), err);
    setenv("TMPDIR", missing, true);
    bool is_added = sorter_add(&sorter, &record, &err);
    setenv("TMPDIR", saved, true);
    EXPECT(!is_added && strstr(err.message, missing) && strstr(err.hint, "TMPDIR"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_equal_above_the_low_bit_keep_their_order),
        cmocka_unit_test(the_radix_sort_agrees_with_qsort_for_keys_of_every_width),
        cmocka_unit_test(the_sorter_gives_the_first_records_in_order_whatever_its_memory),
        cmocka_unit_test(the_sorter_uses_a_file_only_when_the_wanted_records_do_not_fit),
        cmocka_unit_test(a_missing_temporary_directory_is_named_with_a_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
