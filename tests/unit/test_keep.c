// The flight recorder: at any time, its file is the latest part of the run, within the budget.
#include "base/os/file.h"
#include "support/checks.h"
#include "support/run_writer.h"
#include "support/sample.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEEDS = 8, CALLS = 9000, SMALL_BUDGET = 48 << 10 };

struct flight {
    struct run run;
    struct history history;
    struct run_writer writer;
    const char *path, *next_path;
    int watched_fd; // The file that had the name last time, which may have lost it since.
    size_t rotations;
};

static struct stat status_or_zeros(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

// The most that was on disk at once since the last call.
static uint64_t measure_disk(struct flight *flight) {
    struct stat watched, named = status_or_zeros(flight->path);
    EXPECT(fstat(flight->watched_fd, &watched) == 0);
    off_t next_bytes = status_or_zeros(flight->next_path).st_size;
    if (watched.st_ino == named.st_ino)
        return (uint64_t)(named.st_size + next_bytes);
    flight->rotations++;
    close(flight->watched_fd);
    flight->watched_fd = open(flight->path, O_RDONLY | O_CLOEXEC);
    return (uint64_t)named.st_size + max_u64((uint64_t)watched.st_size, (uint64_t)next_bytes);
}

// The file chooses where it starts, but from there on it must have all of `history`.
static void expect_suffix(const struct flight *flight, const struct history *history,
                          enum file_state state, uint64_t seed) {
    CLEANUP(trace_cleanup)
    struct trace *trace = subject_open_trace(flight->path, TRACE_CHECK_AS_READ);
    testing_describe("the kept file after %zu rotations", flight->rotations);
    EXPECT_EQUAL(trace->chunks.state, state);
    uint64_t from = trace->positions.from, kept_notes = sample_count_notes(trace, SIZE_MAX);
    EXPECT(from <= history->positions.to && kept_notes <= history->notes.count);
    EXPECT(from == 0 || history->operations.items[from - 1].time_ns <= trace->start_ns);
    size_t first_note = history->notes.count - kept_notes;
    EXPECT(first_note == 0 || history->notes.items[first_note - 1].position <= from);

    CLEANUP(history_free) struct history part = {0};
    history_take_part(
        &part, history,
        (struct history_bounds){{from, history->positions.to},
                                {first_note, history->notes.count},
                                trace->start_ns,
                                state == FILE_WHOLE ? history->end_ns : trace->end_ns});
    CLEANUP(subject_free) struct subject subject = {0};
    subject_init(&subject, trace, &part, seed);
    (state == FILE_WHOLE ? check_everything : check_everything_but_names)(&subject);
}

static void expect_suffix_so_far(struct flight *flight, size_t call_count, uint64_t seed) {
    struct error err;
    EXPECT_OK(builder_flush(&flight->writer.builder, &err), err);
    struct run so_far = flight->run;
    so_far.calls.count = call_count;
    CLEANUP(history_free) struct history history = {0};
    history_replay(&history, &so_far);
    expect_suffix(flight, &history, FILE_GROWING, seed);
}

static void check_flight(uint64_t seed) {
    struct flight flight = {.path = scratch_path("kept.memtrace"),
                            .next_path = scratch_path("kept.memtrace.next.memtrace")};
    struct random random = {seed};
    run_generate(&flight.run, seed, CALLS);
    history_replay(&flight.history, &flight.run);
    flight.run.span_operations = random_one_in(&random, 2) ? 0 : random_id(&random, 20, 100);
    uint64_t keep_bytes = random_between(&random, SMALL_BUDGET / 2, SMALL_BUDGET);
    unlink(flight.next_path);
    run_writer_begin(&flight.writer, &flight.run, flight.path, keep_bytes);
    flight.watched_fd = open(flight.path, O_RDONLY | O_CLOEXEC);

    // The budget is raised only when the live blocks and their stacks leave no room for history.
    const struct rotation *files = &flight.writer.builder.files;
    size_t look_after = random_between(&random, 1, flight.run.calls.count);
    uint64_t written_position = 0;
    for (size_t played = 0; played < flight.run.calls.count;) {
        run_writer_play(&flight.writer, &flight.run.calls.items[played++]);
        if (played == look_after)
            expect_suffix_so_far(&flight, played, seed);
        if (written_position != flight.writer.builder.span.position)
            EXPECT(measure_disk(&flight) <= files->keep_bytes);
        written_position = flight.writer.builder.span.position;
    }
    uint64_t budget = files->keep_bytes;
    EXPECT(budget <= 3 * keep_bytes);
    run_writer_finish(&flight.writer);
    EXPECT(measure_disk(&flight) <= budget);
    EXPECT(flight.rotations > 0);
    EXPECT(access(flight.next_path, F_OK) != 0);
    expect_suffix(&flight, &flight.history, FILE_WHOLE, seed);

    close(flight.watched_fd);
    history_free(&flight.history);
    run_free(&flight.run);
}

TEST(the_kept_file_is_a_suffix_of_the_run_and_stays_within_the_budget) {
    for_each_seed(SEEDS, check_flight);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kept_file_is_a_suffix_of_the_run_and_stays_within_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
