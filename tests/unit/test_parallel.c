// Jobs on all cores: each once, one consumer at a time, and none after a failure.
#include "base/os/parallel.h"
#include "support/testing.h"

#include <sched.h>
#include <stdatomic.h>

enum { JOBS = 500, NO_JOB = JOBS };

// Workers only take notes here, since cmocka can fail only on its own thread.
struct ledger {
    size_t fails_to_prepare, fails_to_consume;
    size_t order[JOBS], consumed, mismatches;
};

struct worker {
    bool is_used;
    size_t job;
};

static atomic_int workers_in_use;

static bool prepare(const void *context, void *memory, size_t job, struct error *err) {
    const struct ledger *ledger = context;
    struct worker *worker = memory;
    workers_in_use += !worker->is_used;
    *worker = (struct worker){true, job};
    if (job % 7 == 0)
        sched_yield(); // Lets later jobs overtake this one.
    return job != ledger->fails_to_prepare || error_damaged(err, "cannot prepare %zu", job);
}

static bool consume(void *context, void *memory, size_t job, struct error *err) {
    struct ledger *ledger = context;
    if (job == ledger->fails_to_consume)
        return error_set(err, "cannot consume %zu", job);
    size_t place = ledger->consumed;
    sched_yield(); // Another consumer would now take the same place.
    ledger->mismatches += ((struct worker *)memory)->job != job;
    ledger->order[place] = job;
    ledger->consumed = place + 1;
    return true;
}

static void free_worker(void *memory) {
    workers_in_use -= ((struct worker *)memory)->is_used;
}

static bool run(struct ledger *ledger, size_t job_count, bool is_ordered, struct error *err) {
    bool is_done = parallel_run(&(struct parallel_work){job_count, ledger, sizeof(struct worker),
                                                        prepare, consume, free_worker, is_ordered},
                                err);
    EXPECT(workers_in_use == 0);
    EXPECT_EQUAL(ledger->mismatches, 0);
    for (size_t i = 0; is_ordered && i < ledger->consumed; i++)
        EXPECT_EQUAL(ledger->order[i], i);
    return is_done;
}

TEST(every_job_is_consumed_once_with_what_was_prepared_for_it) {
    static const size_t counts[] = {0, 1, 2, JOBS};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        struct ledger ledger = {NO_JOB, NO_JOB};
        struct error err;
        EXPECT_OK(run(&ledger, counts[i / 2], i % 2, &err), err);
        EXPECT_EQUAL(ledger.consumed, counts[i / 2]);
        bool is_seen[JOBS] = {0};
        for (size_t place = 0; place < ledger.consumed; place++) {
            EXPECT(!is_seen[ledger.order[place]]);
            is_seen[ledger.order[place]] = true;
        }
    }
}

TEST(ordered_jobs_stop_exactly_at_the_one_that_fails) {
    for (size_t job = 0; job < 30; job++) {
        struct ledger unprepared = {job, NO_JOB}, unconsumed = {job + 1, job};
        struct error err;
        EXPECT(!run(&unprepared, JOBS, true, &err));
        EXPECT_EQUAL(unprepared.consumed, job);
        EXPECT_EQUAL(err.kind, ERROR_DAMAGED);
        EXPECT(!run(&unconsumed, JOBS, true, &err));
        EXPECT_EQUAL(unconsumed.consumed, job);
        EXPECT_EQUAL(err.kind, ERROR_FAILURE);
    }
}

TEST(an_unordered_job_that_fails_is_reported_and_not_consumed) {
    struct ledger ledger = {40, NO_JOB};
    struct error err;
    EXPECT(!run(&ledger, JOBS, false, &err));
    EXPECT_TEXT(err.message, "cannot prepare 40");
    for (size_t place = 0; place < ledger.consumed; place++)
        EXPECT(ledger.order[place] != 40);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_job_is_consumed_once_with_what_was_prepared_for_it),
        cmocka_unit_test(ordered_jobs_stop_exactly_at_the_one_that_fails),
        cmocka_unit_test(an_unordered_job_that_fails_is_reported_and_not_consumed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
