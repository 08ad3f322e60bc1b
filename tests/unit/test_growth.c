// Which sites are said to keep growing, in runs with one planted.
#include "analysis/time/growth.h"
#include "support/run_writer.h"
#include "support/scratch.h"
#include "support/subject.h"

enum { STEPS = 400, BLOCK_BYTES = 100, PLANTED_STACK = 7 };

static void log_call(struct run *run, enum logged_kind kind, uint64_t slot, uint64_t size) {
    uint64_t address = 0x1000000 * (slot + 1);
    array_push(&run->calls, (struct logged_call){kind, run->calls.count, 1, PLANTED_STACK, 0, 1,
                                                 address, address, size});
}

static struct trace *trace_of_steps(void (*take_step)(struct run *, uint64_t)) {
    CLEANUP(run_free) struct run run = {.tick_ns = 1, .span_operations = 64};
    cast_code_generate(&run.code, &(struct random){1});
    array_extend(&run.thread_names, 2);
    array_push(&run.calls, (struct logged_call){LOGGED_THREAD_START, .thread = 1});
    for (uint64_t step = 0; step < STEPS; step++)
        take_step(&run, step);
    const char *path = scratch_path("growth.memtrace");
    run_write(&run, path);
    return subject_open_trace(path, TRACE_CHECK_AS_READ);
}

// Each step is to make one call, so that the 19 moments come after steps 20, 40 and so on to 380.
static void expect_growth(void (*take_step)(struct run *, uint64_t), struct amount expected) {
    CLEANUP(trace_cleanup) struct trace *trace = trace_of_steps(take_step);
    CLEANUP(tally_free) struct tally tally = {.keys = KEY_SITE};
    struct selection all = selection_of_all();
    struct error err;
    EXPECT_EQUAL(trace->events, STEPS);
    EXPECT_OK(growth_find(trace, &all, &tally, &err), err);
    EXPECT_EQUAL(tally.groups.count, expected.bytes != 0);
    EXPECT_EQUAL(tally_total(&tally).bytes, expected.bytes);
    EXPECT_EQUAL(tally_total(&tally).count, expected.count);
}

static void leak(struct run *run, uint64_t step) {
    log_call(run, LOGGED_ALLOCATE, step, BLOCK_BYTES);
}

static void leak_until_clean_up(struct run *run, uint64_t step) {
    if (step < STEPS - 15)
        leak(run, step);
    else
        log_call(run, LOGGED_FREE, STEPS - step, 0);
}

static void enlarge_one_buffer(struct run *run, uint64_t step) {
    if (step < 2)
        leak(run, step);
    else
        log_call(run, LOGGED_REALLOC, 0, step * BLOCK_BYTES);
}

static void fill_a_cache(struct run *run, uint64_t step) {
    if (step < STEPS / 2)
        leak(run, step);
    else
        log_call(run, LOGGED_REALLOC, step - STEPS / 2, BLOCK_BYTES);
}

static void grow_with_one_dip(struct run *run, uint64_t step) {
    if (step >= 200 && step < 220)
        log_call(run, LOGGED_FREE, step - 200, 0);
    else
        leak(run, step);
}

// After an odd number of operations, every span of 64 ends between a realloc's death and its birth.
static void enlarge_across_spans(struct run *run, uint64_t step) {
    log_call(run, step ? LOGGED_REALLOC : LOGGED_ALLOCATE, 0, step + 1);
}

static uint64_t position_near(void (*take_step)(struct run *, uint64_t), uint64_t event,
                              uint64_t slack) {
    CLEANUP(trace_cleanup) struct trace *trace = trace_of_steps(take_step);
    uint64_t position = 0;
    struct error err;
    EXPECT_OK(growth_position_near(trace, event, slack, &position, &err), err);
    return position;
}

TEST(a_moment_moves_to_a_spans_end_only_within_its_slack_and_outside_a_realloc) {
    EXPECT_EQUAL(position_near(leak, 100, 28), 128);
    EXPECT_EQUAL(position_near(leak, 100, 27), 100);
    EXPECT_EQUAL(position_near(enlarge_across_spans, 100, 200), 199);
}

TEST(a_steady_leak_grows) {
    expect_growth(leak, (struct amount){36000, 360});
}

TEST(clean_up_at_the_end_does_not_hide_growth) {
    expect_growth(leak_until_clean_up, (struct amount){36000, 360});
}

TEST(a_buffer_that_realloc_keeps_enlarging_grows_by_bytes_but_not_by_blocks) {
    expect_growth(enlarge_one_buffer, (struct amount){36000, 0});
}

TEST(a_cache_that_fills_and_stays_full_does_not_grow) {
    expect_growth(fill_a_cache, (struct amount){0, 0});
}

TEST(a_site_that_once_shrinks_does_not_grow) {
    expect_growth(grow_with_one_dip, (struct amount){0, 0});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moment_moves_to_a_spans_end_only_within_its_slack_and_outside_a_realloc),
        cmocka_unit_test(a_steady_leak_grows),
        cmocka_unit_test(clean_up_at_the_end_does_not_hide_growth),
        cmocka_unit_test(a_buffer_that_realloc_keeps_enlarging_grows_by_bytes_but_not_by_blocks),
        cmocka_unit_test(a_cache_that_fills_and_stays_full_does_not_grow),
        cmocka_unit_test(a_site_that_once_shrinks_does_not_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
