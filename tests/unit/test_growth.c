// Which sites are said to keep growing, in runs of known shapes.
#include "analysis/select/moment.h"
#include "analysis/time/growth.h"
#include "analysis/time/trend.h"
#include "base/os/clock.h"
#include "support/run_writer.h"
#include "support/scratch.h"
#include "support/subject.h"

// A run has a step each second, and another site marks the first and the last.
enum { STEPS = 400, BLOCK_BYTES = 100, PLANTED_STACK = 7, MARKING_STACK = 3 };

// How many blocks the planted site has after a step.
typedef uint64_t shape(uint64_t step, struct random *random);

static void log_call(struct run *run, enum logged_kind kind, uint64_t step, uint32_t stack,
                     uint64_t slot, uint64_t size) {
    uint64_t address = 0x1000000 * (slot + 1);
    array_push(&run->calls, (struct logged_call){kind, step * NS_PER_SECOND, 1, stack, 0, 1,
                                                 address, address, size});
}

static struct run begin_run(void) {
    struct run run = {.tick_ns = 1000, .span_operations = 16, .end_ns = STEPS * NS_PER_SECOND};
    cast_code_generate(&run.code, &(struct random){1});
    array_extend(&run.thread_names, 2);
    array_push(&run.calls, (struct logged_call){LOGGED_THREAD_START, .thread = 1});
    log_call(&run, LOGGED_ALLOCATE, 0, MARKING_STACK, 1 << 20, 1);
    return run;
}

static struct trace *finish_run(struct run *run) {
    log_call(run, LOGGED_FREE, STEPS, MARKING_STACK, 1 << 20, 0);
    const char *path = scratch_path("growth.memtrace");
    run_write(run, path);
    return subject_open_trace(path, TRACE_CHECK_AS_READ);
}

static struct trace *trace_of(shape *blocks_at, uint64_t seed) {
    CLEANUP(run_free) struct run run = begin_run();
    struct random random = {seed};
    for (uint64_t step = 0, live = 0; step < STEPS; step++) {
        uint64_t wanted = blocks_at(step, &random);
        while (live > wanted)
            log_call(&run, LOGGED_FREE, step, PLANTED_STACK, --live, 0);
        while (live < wanted)
            log_call(&run, LOGGED_ALLOCATE, step, PLANTED_STACK, live++, BLOCK_BYTES);
    }
    return finish_run(&run);
}

// One buffer, with as many bytes as those blocks. After an odd number of operations, every span
// ends between a realloc's death and its birth.
static struct trace *trace_of_buffer(shape *blocks_at) {
    CLEANUP(run_free) struct run run = begin_run();
    log_call(&run, LOGGED_ALLOCATE, 0, MARKING_STACK, 1, 1);
    log_call(&run, LOGGED_ALLOCATE, 0, PLANTED_STACK, 0, 1);
    for (uint64_t step = 0; step < STEPS; step++)
        log_call(&run, LOGGED_REALLOC, step, PLANTED_STACK, 0, blocks_at(step, NULL) * BLOCK_BYTES);
    return finish_run(&run);
}

struct verdict {
    struct amount lasting, warm_up;
    uint64_t bytes_per_hour;
};

static struct verdict verdict_on(struct trace *made) {
    CLEANUP(trace_cleanup) struct trace *trace = made;
    CLEANUP(growth_free) struct growth growth = {0};
    struct selection all = selection_of_all();
    struct error err;
    EXPECT_OK(growth_init(&growth, trace, KEY_SITE, &err), err);
    EXPECT_OK(growth_find(&growth, trace, &all, &err), err);
    return (struct verdict){tally_total(&growth.lasting), tally_total(&growth.warm_up),
                            growth.bytes_per_hour};
}

static void expect_blocks(shape *blocks_at, uint64_t lasting, uint64_t warm_up) {
    struct verdict verdict = verdict_on(trace_of(blocks_at, 1));
    EXPECT_EQUAL(verdict.lasting.count, lasting);
    EXPECT_EQUAL(verdict.lasting.bytes, lasting * BLOCK_BYTES);
    EXPECT_EQUAL(verdict.warm_up.bytes, warm_up * BLOCK_BYTES);
}

#define SHAPE(name, blocks)                                                                        \
    static uint64_t name(uint64_t step, struct random *random) {                                   \
        (void)step, (void)random;                                                                  \
        return blocks;                                                                             \
    }

// Five levels of different sizes, each loaded in its first half and gone in its last step.
static uint64_t level_at(uint64_t step) {
    static const uint64_t sizes[] = {500, 200, 800, 300, 600};
    return step % 80 == 79 ? 0 : sizes[step / 80] * min_u64(step % 80, 40) / 40;
}

SHAPE(ramp, step + 1)
SHAPE(ramp_with_clean_up, step < STEPS - 5 ? step + 1 : 0)
SHAPE(ramp_after_start_up, 1000 + step + 1)
SHAPE(ramp_after_warm_up, 10 * min_u64(step, 100) + step + 1)
SHAPE(ramp_from_the_middle, step < 200 ? 0 : step - 199)
SHAPE(ramp_with_dip, step >= 200 && step < 210 ? step - 15 : step + 1)
SHAPE(noisy_ramp, step + random_below(random, 100))
SHAPE(doubling, UINT64_C(1) << power_class(step))
SHAPE(levels, level_at(step))
SHAPE(leaking_levels, level_at(step) + 3 * ((step + 1) / 80))
SHAPE(leaking_levels_under_a_peak, step == 1 ? 20000 : leaking_levels(step, random))
SHAPE(cache, min_u64(step + 1, 200))
SHAPE(slow_cache, min_u64(step + 1, 290))
SHAPE(constant, 50)
SHAPE(one_late_step, step < 250 ? 10 : 500)
SHAPE(built_and_taken_down, min_u64(step, STEPS - step))

TEST(a_ramp_grows_by_all_of_it_and_has_its_rate) {
    expect_blocks(ramp, STEPS, 0);
    EXPECT_EQUAL(verdict_on(trace_of(ramp, 1)).bytes_per_hour, 3600 * BLOCK_BYTES);
}

TEST(clean_up_at_the_end_does_not_hide_growth) {
    expect_blocks(ramp_with_clean_up, STEPS - 40, 0);
}

TEST(start_up_and_warm_up_are_not_counted_as_lasting) {
    expect_blocks(ramp_after_start_up, STEPS, 0);
    struct verdict verdict = verdict_on(trace_of(ramp_after_warm_up, 1));
    EXPECT_EQUAL(verdict.lasting.count, STEPS);
    EXPECT_EQUAL(verdict.warm_up.count, 1000);
    EXPECT_EQUAL(verdict.bytes_per_hour, 3600 * BLOCK_BYTES);
}

TEST(growth_may_start_late_and_may_dip) {
    expect_blocks(ramp_from_the_middle, 200, 0);
    expect_blocks(ramp_with_dip, STEPS, 0);
}

TEST(a_leak_under_a_saw_tooth_is_found_without_the_teeth) {
    struct verdict verdict = verdict_on(trace_of(leaking_levels, 1));
    // Four levels are seen to leak three blocks each. The fifth ends in the clean-up.
    EXPECT(verdict.lasting.count >= 12 && verdict.lasting.count <= 15);
    expect_blocks(levels, 0, 0);
    expect_blocks(leaking_levels_under_a_peak, 0, 0);
}

TEST(a_buffer_grows_by_bytes_but_not_by_blocks) {
    struct verdict verdict = verdict_on(trace_of_buffer(ramp));
    EXPECT_EQUAL(verdict.lasting.bytes, STEPS * BLOCK_BYTES);
    EXPECT(verdict.lasting.count <= 1);
    EXPECT_EQUAL(verdict_on(trace_of_buffer(doubling)).lasting.bytes, 512 * BLOCK_BYTES);
}

TEST(a_cache_that_fills_is_warm_up) {
    expect_blocks(cache, 0, 200);
    expect_blocks(slow_cache, 0, 290);
}

TEST(what_stays_or_comes_down_again_does_not_grow) {
    expect_blocks(constant, 0, 0);
    expect_blocks(one_late_step, 0, 0);
    EXPECT_EQUAL(verdict_on(trace_of(built_and_taken_down, 1)).lasting.bytes, 0);
}

TEST(a_ramp_is_found_through_noise) {
    for (uint64_t seed = 1; seed <= 10; seed++) {
        testing_describe("seed %d", (int)seed);
        uint64_t count = verdict_on(trace_of(noisy_ramp, seed)).lasting.count;
        EXPECT(count >= STEPS * 8 / 10 && count <= STEPS * 12 / 10);
    }
}

static struct trend trend_at_span_ends(struct trace *made) {
    CLEANUP(trace_cleanup) struct trace *trace = made;
    CLEANUP(floors_free)
    struct floors floors = {.from = moment_at_start(trace), .to = moment_at_end(trace)};
    struct selection all = selection_of_all();
    struct error err;
    EXPECT_OK(floors_find(&floors, trace, &all, &err), err);
    struct site_floors planted =
        floors_of_site(&floors, (struct site_id){(uint32_t)trace->catalog.sites.count - 1});
    return trend_of(&planted);
}

TEST(the_ends_of_spans_tell_the_same_even_inside_reallocs) {
    EXPECT_EQUAL(trend_at_span_ends(trace_of(ramp, 1)).lasting.count, STEPS);
    EXPECT_EQUAL(trend_at_span_ends(trace_of_buffer(ramp)).lasting.bytes, STEPS * BLOCK_BYTES);
    EXPECT_EQUAL(trend_at_span_ends(trace_of(cache, 1)).warm_up.count, 200);
}

// Blocks come at random, and each stays for `lifetime` ticks on average. It starts in its steady
// state, so whatever is found is a false alarm.
static struct site_floors steady_floors(struct random *random, uint64_t population,
                                        uint64_t lifetime) {
    enum { TICKS_PER_WINDOW = 50 };
    struct site_floors floors;
    uint64_t live = population;
    for (size_t window = 0; window <= FLOOR_WINDOWS; window++) {
        uint64_t lowest = live;
        for (size_t event = 0; event < TICKS_PER_WINDOW * 2 * population / lifetime; event++) {
            live = random_below(random, population + live) < population ? live + 1 : live - 1;
            lowest = min_u64(lowest, live);
        }
        floors.in_window[window] = (struct amount){.bytes = lowest * BLOCK_BYTES, .count = lowest};
    }
    return floors;
}

TEST(sites_in_a_steady_state_seldom_raise_an_alarm) {
    enum { SITES = 4000 };
    struct random random = {7};
    uint64_t alarms = 0;
    for (size_t site = 0; site < SITES; site++) {
        struct site_floors floors = steady_floors(&random, random_between(&random, 5, 100),
                                                  random_between(&random, 10, 100));
        alarms += trend_of(&floors).lasting.bytes != 0;
    }
    print_message("%d false alarms among %d sites\n", (int)alarms, SITES);
    EXPECT(alarms <= SITES / 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ramp_grows_by_all_of_it_and_has_its_rate),
        cmocka_unit_test(clean_up_at_the_end_does_not_hide_growth),
        cmocka_unit_test(start_up_and_warm_up_are_not_counted_as_lasting),
        cmocka_unit_test(growth_may_start_late_and_may_dip),
        cmocka_unit_test(a_leak_under_a_saw_tooth_is_found_without_the_teeth),
        cmocka_unit_test(a_buffer_grows_by_bytes_but_not_by_blocks),
        cmocka_unit_test(a_cache_that_fills_is_warm_up),
        cmocka_unit_test(what_stays_or_comes_down_again_does_not_grow),
        cmocka_unit_test(a_ramp_is_found_through_noise),
        cmocka_unit_test(the_ends_of_spans_tell_the_same_even_inside_reallocs),
        cmocka_unit_test(sites_in_a_steady_state_seldom_raise_an_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
