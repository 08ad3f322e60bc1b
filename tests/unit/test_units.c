// Sizes, durations, counts, addresses and dates, as people type and read them.
#include "base/os/clock.h"
#include "base/text/units.h"
#include "support/random.h"
#include "support/testing.h"

#include <stdlib.h>

#define NO_BREAK_SPACE "\xc2\xa0"

typedef bool parser(const char *text, uint64_t *value);

static void reads(parser *parse, const char *text, uint64_t expected) {
    testing_describe("reading \"%s\"", text);
    uint64_t value = 0;
    EXPECT(parse(text, &value));
    EXPECT_EQUAL(value, expected);
}

// The list ends with NULL.
static void refuses(parser *parse, const char *const *texts) {
    for (; *texts; texts++) {
        testing_describe("reading \"%s\"", *texts);
        EXPECT(!parse(*texts, &(uint64_t){0}));
    }
}

TEST(sizes_are_read_in_any_spelling) {
    reads(parse_size, "0", 0);
    reads(parse_size, "4096", 4096);
    reads(parse_size, "0X1000", 4096);
    reads(parse_size, "64k", 65536);
    reads(parse_size, " 64 KB\r\n", 65536);
    reads(parse_size, "1.5 MiB", 1572864);
    reads(parse_size, "1,5" NO_BREAK_SPACE "mib", 1572864);
    reads(parse_size, ".5G", 536870912);
    reads(parse_size, "2t", 2199023255552);
    reads(parse_size, "0.1k", 102);
    reads(parse_size, "1,048,576", 1048576);
    reads(parse_size, "12 bytes", 12);
    reads(parse_size, "12B", 12);
    reads(parse_size, "1e6", 1000000);
    reads(parse_size, "18446744073709551615", UINT64_MAX);
}

TEST(sizes_that_are_unclear_or_too_large_are_refused) {
    refuses(parse_size, (const char *[]){"", " ", "k", "-1", "1.5", "1,500 MiB", "1..5k", "12 kg",
                                         "64kk", "0x", "0x1g", "nan", "inf", "1e999", "16384P",
                                         "18446744073709551616", NULL});
}

TEST(durations_are_read_in_any_spelling) {
    reads(parse_duration, "0", 0);
    reads(parse_duration, "1.5", 1500000000);
    reads(parse_duration, "1,5", 1500000000);
    reads(parse_duration, "250ms", 250000000);
    reads(parse_duration, "2m30s", 150000000000);
    reads(parse_duration, " 1H 2 min 3sec ", 3723000000000);
    reads(parse_duration, "2d", 172800000000000);
    reads(parse_duration, "7 \xc2\xb5s", 7000);
    reads(parse_duration, "7us", 7000);
    reads(parse_duration, "1e-05", 10000);
    reads(parse_duration, "0.000000001", 1);
    reads(parse_duration, "86400.000000001", 86400000000001);
}

TEST(durations_that_are_unclear_or_too_long_are_refused) {
    refuses(parse_duration, (const char *[]){"", ".", "s", "-1", "2m30", "30s2m", "1s1s", "1.2.3",
                                             "5 weeks", "1e30", "1:30", NULL});
}

TEST(counts_may_group_their_digits_in_threes) {
    reads(parse_count, "007", 7);
    reads(parse_count, " 1_000_000 ", 1000000);
    reads(parse_count, "18,446,744,073,709,551,615", UINT64_MAX);
    refuses(parse_count, (const char *[]){"", "1,5", "1,0000", "1,", ",100", "1.0", "-1", "0x10",
                                          "18446744073709551616", NULL});
}

TEST(addresses_are_read_as_debuggers_print_them) {
    reads(parse_address, "0x7f12ab", 0x7f12ab);
    reads(parse_address, " 7F12AB\n", 0x7f12ab);
    reads(parse_address, "00007ff6`1234abcd", 0x7ff61234abcd);
    reads(parse_address, "0x0000ffff_ffff_ffff_ffff", UINT64_MAX);
    refuses(parse_address,
            (const char *[]){"", "0x", "_1", "0xg", "12 34", "-1", "0x10000000000000000", NULL});
}

TEST(dates_are_local_unless_they_name_an_offset) {
    setenv("TZ", "EST5", true);
    tzset();
    reads(parse_date, "2023-11-14T22:13:20Z", 1700000000000000000);
    reads(parse_date, "2023-11-14t22:13:20,25z", 1700000000250000000);
    reads(parse_date, "2023-11-14T22:13:20.000000001Z", 1700000000000000001);
    reads(parse_date, "2023-11-15T03:43:20+05:30", 1700000000000000000);
    reads(parse_date, "2023-11-14 14:13:20 -0800", 1700000000000000000);
    reads(parse_date, "2023-11-14 17:13:20", 1700000000000000000);
    reads(parse_date, "2023-11-14T22:13Z", 1699999980000000000);
    refuses(parse_date, (const char *[]){"", "2023-11-14", "2023-02-30T10:00Z", "2023-11-14T25:00Z",
                                         "2023-11-14T22:13:75Z", "2023-11-14T22:13:20 soon",
                                         "1969-12-31T00:00Z", "9999-01-01T00:00Z", NULL});
}

TEST(sizes_and_counts_are_shown_briefly) {
    EXPECT_TEXT(format_size(0).text, "0 B");
    EXPECT_TEXT(format_size(1023).text, "1023 B");
    EXPECT_TEXT(format_size(1024).text, "1.00 KiB");
    EXPECT_TEXT(format_size(10239).text, "10.0 KiB");
    EXPECT_TEXT(format_size(102399).text, "100 KiB");
    EXPECT_TEXT(format_size(1048575).text, "1.00 MiB");
    EXPECT_TEXT(format_size(UINT64_MAX).text, "16.0 EiB");
    EXPECT_TEXT(format_count(999).text, "999");
    EXPECT_TEXT(format_count(1000).text, "1,000");
    EXPECT_TEXT(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

TEST(times_are_shown_in_a_unit_that_suits_them) {
    EXPECT_TEXT(format_duration(0).text, "0 us");
    EXPECT_TEXT(format_duration(1500).text, "1.5 us");
    EXPECT_TEXT(format_duration(250000000).text, "250 ms");
    EXPECT_TEXT(format_duration(1500000000).text, "1.50 s");
    EXPECT_TEXT(format_duration(125 * NS_PER_SECOND).text, "2m05s");
    EXPECT_TEXT(format_duration(3723 * NS_PER_SECOND).text, "1h02m");
    EXPECT_TEXT(format_seconds(1500000000).text, "1.500000 s");
    EXPECT_TEXT(format_seconds(1).text, "0.000000001 s");
    EXPECT_TEXT(format_date(1700000000250000000).text, "2023-11-14T22:13:20.250000Z");
}

static void check_typing_back(uint64_t seed) {
    struct random random = {seed};
    uint64_t value = random_of_any_width(&random), time_ns = value >> 4;
    reads(parse_count, format_count(value).text, value);
    reads(parse_duration, format_seconds(time_ns).text, time_ns);
    reads(parse_date, format_date(time_ns).text, time_ns / 1000 * 1000);
}

TEST(shown_counts_seconds_and_dates_can_be_typed_back_exactly) {
    for_each_seed(2000, check_typing_back);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_in_any_spelling),
        cmocka_unit_test(sizes_that_are_unclear_or_too_large_are_refused),
        cmocka_unit_test(durations_are_read_in_any_spelling),
        cmocka_unit_test(durations_that_are_unclear_or_too_long_are_refused),
        cmocka_unit_test(counts_may_group_their_digits_in_threes),
        cmocka_unit_test(addresses_are_read_as_debuggers_print_them),
        cmocka_unit_test(dates_are_local_unless_they_name_an_offset),
        cmocka_unit_test(sizes_and_counts_are_shown_briefly),
        cmocka_unit_test(times_are_shown_in_a_unit_that_suits_them),
        cmocka_unit_test(shown_counts_seconds_and_dates_can_be_typed_back_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
