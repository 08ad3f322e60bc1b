// A queue of jobs, and threads that run them. One thread owns it, and makes all these calls. That
// thread runs jobs too whenever it waits, so a set with no threads gets everything done.
#pragma once

#include "base/common.h"

// Put it first in a struct of your own, and set `run`.
struct worker_job {
    void (*run)(struct worker_job *job);
    uint64_t cpu_ns; // That it took, once it is done.
    bool is_done;
    struct worker_job *next;
};

struct workers;

// With no threads yet.
struct workers *workers_create(void);
// Waits for the jobs that have begun, and drops the others.
void workers_destroy(struct workers *workers);

// Until there are that many. Any that the system refuses are done without.
void workers_start_threads(struct workers *workers, size_t count);

void workers_add(struct workers *workers, struct worker_job *job);
// Ahead of those that have not begun.
void workers_add_first(struct workers *workers, struct worker_job *job);

// Once this says so, the caller sees all that the job has written.
bool workers_have_done(struct workers *workers, const struct worker_job *job);
void workers_wait_for(struct workers *workers, const struct worker_job *job);
// The same, but only until any job is done, since the owner may then have others to add.
void workers_wait_once(struct workers *workers, const struct worker_job *job);
// Runs the next job here if no thread is there to run it. Returns whether it did.
bool workers_stand_in(struct workers *workers);

// What the owner has spent on jobs.
uint64_t workers_owner_cpu_ns(const struct workers *workers);
