// A trimmed trace against the replay of the same part of the run.
#include "support/checks.h"
#include "support/plain_moment.h"
#include "support/sample.h"
#include "support/scratch.h"
#include "trace/write/trim.h"

#include <unistd.h>

enum { SEEDS = 24, MOST_CALLS = 1200 };

struct part {
    struct history history;
    struct trace *trace;
    struct subject subject;
};

static void part_free(struct part *part) {
    subject_free(&part->subject);
    trace_close(part->trace);
    history_free(&part->history);
}

static struct history_bounds bounds_between(const struct history *whole, struct moment from,
                                            struct moment to) {
    uint64_t tick_ns = whole->run->tick_ns;
    struct history_bounds bounds = {.positions = {from.end, max_u64(from.end, to.end)},
                                    .start_ns = from.time_ns / tick_ns * tick_ns,
                                    .end_ns = to.time_ns};
    array_each (note, &whole->notes) {
        bool is_earlier = note->position < from.end || note->time_ns < from.time_ns;
        bounds.notes.from += is_earlier;
        bounds.notes.to +=
            is_earlier || (note->position <= bounds.positions.to && note->time_ns <= to.time_ns);
    }
    return bounds;
}

typedef __typeof__(trim_trace) trimmer;

static trimmer *any_trimmer(struct subject *subject) {
    return random_one_in(&subject->random, 3) ? trim_trace : trim_trace_by_splicing;
}

static void trim_between(struct part *part, struct subject *whole, struct moment from,
                         struct moment to, trimmer *trim, const char *name) {
    const char *path = scratch_path(name);
    CLEANUP(output_file_cleanup) struct output_file file = {0};
    struct error err;
    unlink(path);
    EXPECT_OK(output_file_open(&file, path, &err), err);
    EXPECT_OK(trim(whole->trace, from, to, &file, &err), err);
    history_take_part(&part->history, whole->history, bounds_between(whole->history, from, to));
    part->trace = subject_open_trace(path, TRACE_CHECK_AS_READ);
    subject_init(&part->subject, part->trace, &part->history, random_next(&whole->random));
}

static void trim_anywhere(struct part *part, struct subject *whole, const char *name) {
    struct plain_moment ends[2];
    plain_moment_pick_pair(whole, 0, ends);
    testing_describe("%s, from %s to %s", name, ends[0].text, ends[1].text);
    trim_between(part, whole, ends[0].moment, ends[1].moment, any_trimmer(whole), name);
    bool loses_the_end = part->history.positions.to < whole->history->positions.to ||
                         part->history.end_ns < whole->history->end_ns;
    EXPECT_EQUAL(trace_ending(part->trace),
                 loses_the_end ? ENDING_TRIMMED : trace_ending(whole->trace));
}

static void check_two_trims(uint64_t seed) {
    CLEANUP(sample_free) struct sample sample = {0};
    sample_make(&sample, seed, seed % 2 ? 0 : MOST_CALLS);
    for (int round = 0; round < 2; round++) {
        CLEANUP(part_free) struct part part = {0};
        trim_anywhere(&part, &sample.subject, "part.memtrace");
        check_everything(&part.subject);
        CLEANUP(part_free) struct part smaller = {0};
        trim_anywhere(&smaller, &part.subject, "smaller.memtrace");
        check_everything(&smaller.subject);
    }
}

static void check_trim_of_nothing(uint64_t seed) {
    CLEANUP(sample_free) struct sample sample = {0};
    sample_make(&sample, seed, MOST_CALLS);
    CLEANUP(part_free) struct part part = {0};
    trim_between(&part, &sample.subject, moment_at_start(sample.trace), moment_at_end(sample.trace),
                 any_trimmer(&sample.subject), "part.memtrace");
    part.subject.history = &sample.history;
    check_everything(&part.subject);
    EXPECT_EQUAL(part.trace->gaps.count, sample.trace->gaps.count);
    EXPECT_EQUAL(trace_is_complete(part.trace), trace_is_complete(sample.trace));
}

static size_t count_named_scopes(const struct trace *trace) {
    size_t count = 0;
    array_each (scope, &trace->catalog.scopes)
        count += id_is_set(scope->kind);
    return count;
}

static size_t count_known_threads(const struct trace *trace) {
    size_t count = 0;
    array_each (thread, &trace->catalog.threads)
        count += thread->tid || thread->name;
    return count;
}

// Parts this short are replayed, unless they are told otherwise.
static void check_splice_against_replay(uint64_t seed) {
    CLEANUP(sample_free) struct sample sample = {0};
    sample_make(&sample, seed, MOST_CALLS / 8);
    struct plain_moment ends[2];
    plain_moment_pick_pair(&sample.subject, 0, ends);
    CLEANUP(part_free) struct part replayed = {0};
    CLEANUP(part_free) struct part spliced = {0};
    trim_between(&replayed, &sample.subject, ends[0].moment, ends[1].moment, trim_trace,
                 "replayed.memtrace");
    trim_between(&spliced, &sample.subject, ends[0].moment, ends[1].moment, trim_trace_by_splicing,
                 "spliced.memtrace");
    const struct catalog *needed = &replayed.trace->catalog;
    EXPECT_EQUAL(trace_site_count(spliced.trace), needed->sites.count - 1);
    EXPECT_EQUAL(trace_thread_count(spliced.trace), needed->threads.count - 1);
    EXPECT_EQUAL(count_known_threads(spliced.trace), needed->threads.count - 1);
    EXPECT_EQUAL(count_named_scopes(spliced.trace), count_named_scopes(replayed.trace));
    EXPECT_EQUAL(spliced.trace->catalog.heaps.count, needed->heaps.count);
    EXPECT_EQUAL(spliced.trace->gaps.count, replayed.trace->gaps.count);
}

TEST(a_splice_names_no_site_thread_scope_or_heap_from_outside_its_part) {
    for_each_seed(4 * SEEDS, check_splice_against_replay);
}

TEST(a_trim_and_a_trim_of_that_answer_as_their_parts_of_the_run) {
    for_each_seed(SEEDS, check_two_trims);
}

TEST(a_trim_from_start_to_end_loses_nothing) {
    for_each_seed(SEEDS / 3, check_trim_of_nothing);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trim_and_a_trim_of_that_answer_as_their_parts_of_the_run),
        cmocka_unit_test(a_splice_names_no_site_thread_scope_or_heap_from_outside_its_part),
        cmocka_unit_test(a_trim_from_start_to_end_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
