#include "base/os/parallel.h"

#include "base/memory.h"
#include "base/os/os.h"

// A worker's buffers reach about 15 MiB, and a query is to stay under 256 MiB.
enum { MAX_THREADS = 12 };

struct run {
    const struct parallel_work *work;
    struct os_monitor *monitor; // Guards all below, and is held while consuming.
    size_t next_job, consumed;
    bool has_failed;
    struct error *err;
};

// Every thread takes the next job until none is left, so any number of threads gets all done. In
// ordered work a thread waits for its job's turn. That cannot deadlock: jobs are taken in order, so
// the one whose turn it is always has a thread.
static void run_jobs(void *argument) {
    struct run *run = argument;
    const struct parallel_work *work = run->work;
    CLEANUP(memory_cleanup) void *worker = memory_zeroed(1, work->worker_bytes);
    struct error err;
    os_monitor_lock(run->monitor);
    while (!run->has_failed && run->next_job < work->job_count) {
        size_t job = run->next_job++;
        os_monitor_unlock(run->monitor);
        bool is_prepared = work->prepare(work->context, worker, job, &err);
        os_monitor_lock(run->monitor);
        while (work->is_ordered && run->consumed != job && !run->has_failed)
            os_monitor_wait(run->monitor);
        if (!run->has_failed && !(is_prepared && work->consume(work->context, worker, job, &err))) {
            run->has_failed = true;
            *run->err = err;
        }
        run->consumed++;
        os_monitor_wake_all(run->monitor);
    }
    os_monitor_unlock(run->monitor);
    work->free_worker(worker);
}

bool parallel_run(const struct parallel_work *work, struct error *err) {
    struct run run = {.work = work, .monitor = os_monitor_create(), .err = err};
    size_t thread_count = (size_t)min_u64(min_u64(os_core_count(), MAX_THREADS), work->job_count);
    os_run_on_threads(thread_count, run_jobs, &run);
    os_monitor_destroy(run.monitor);
    return !run.has_failed;
}
