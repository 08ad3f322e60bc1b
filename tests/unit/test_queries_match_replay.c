// Every query, on generated runs, against a plain replay of their calls.
#include "support/checks.h"
#include "support/sample.h"

enum { SEEDS = 16, CALLS_PER_FULL_ROUND = 1500 };

static struct {
    void (*check)(struct subject *);
    size_t rounds;
} current;

static void check_seed(uint64_t seed) {
    CLEANUP(sample_free) struct sample sample = {0};
    sample_make(&sample, seed, 0);
    // Long runs get fewer questions, since each takes longer.
    size_t rounds = current.rounds * CALLS_PER_FULL_ROUND / (sample.run.calls.count + 1);
    for (rounds = min_u64(rounds + 1, current.rounds); rounds; rounds--)
        current.check(&sample.subject);
}

static void repeat(void (*check)(struct subject *), size_t rounds) {
    current.check = check;
    current.rounds = rounds;
    for_each_seed(SEEDS, check_seed);
}

static void check_whole_trace(struct subject *subject) {
    check_summary(subject);
    check_all_blocks(subject);
    check_moments_outside(subject);
    size_t gaps = 0;
    array_each (note, &subject->history->notes)
        gaps += note->kind == NOTE_GAP;
    EXPECT_EQUAL(subject->trace->gaps.count, gaps);
    EXPECT_EQUAL(trace_is_complete(subject->trace), gaps == 0);
    EXPECT(gaps || trace_uncertain_until(subject->trace) == 0);
}

static void check_moment_and_range(struct subject *subject) {
    check_moment(subject);
    check_range(subject);
}

static void check_list_and_search(struct subject *subject) {
    check_block_list(subject);
    check_search(subject);
}

static void check_peak_and_growth(struct subject *subject) {
    check_peak(subject);
    check_peak(subject);
    check_growth(subject);
}

static void check_both_timelines(struct subject *subject) {
    check_heap_timeline(subject);
    check_timeline(subject);
}

TEST(a_trace_holds_every_block_mark_and_gap_of_its_run) {
    repeat(check_whole_trace, 1);
}

TEST(typed_times_and_ranges_fall_between_the_right_operations) {
    repeat(check_moment_and_range, 40);
}

TEST(tallies_match_the_replay_for_any_selection_and_keys) {
    repeat(check_tally, 40);
}

TEST(typed_filters_select_the_blocks_that_they_name) {
    repeat(check_filters, 12);
}

TEST(trees_match_the_paths_of_their_blocks) {
    repeat(check_tree, 25);
}

TEST(block_lists_and_searches_match_the_replay_in_every_order) {
    repeat(check_list_and_search, 8);
}

TEST(peaks_and_growth_match_the_replay) {
    repeat(check_peak_and_growth, 2);
}

TEST(timelines_show_the_exact_maximum_of_each_step) {
    repeat(check_both_timelines, 12);
}

TEST(findings_name_the_block_that_explains_them) {
    repeat(check_findings, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_holds_every_block_mark_and_gap_of_its_run),
        cmocka_unit_test(typed_times_and_ranges_fall_between_the_right_operations),
        cmocka_unit_test(tallies_match_the_replay_for_any_selection_and_keys),
        cmocka_unit_test(typed_filters_select_the_blocks_that_they_name),
        cmocka_unit_test(trees_match_the_paths_of_their_blocks),
        cmocka_unit_test(block_lists_and_searches_match_the_replay_in_every_order),
        cmocka_unit_test(peaks_and_growth_match_the_replay),
        cmocka_unit_test(timelines_show_the_exact_maximum_of_each_step),
        cmocka_unit_test(findings_name_the_block_that_explains_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
