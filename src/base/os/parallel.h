// Runs numbered jobs on all cores: each is prepared in parallel, then consumed one at a time.
#pragma once

#include "base/error.h"

struct parallel_work {
    size_t job_count;
    void *context;
    // Each thread gets this much zeroed memory, to reuse from job to job.
    size_t worker_bytes;
    bool (*prepare)(const void *context, void *worker, size_t job, struct error *err);
    bool (*consume)(void *context, void *worker, size_t job, struct error *err);
    void (*free_worker)(void *worker);
    bool is_ordered; // Jobs are consumed in order of their numbers.
};

// Stops at the first failure.
bool parallel_run(const struct parallel_work *work, struct error *err);
