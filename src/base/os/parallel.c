#include "base/os/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>

// A worker's buffers reach about 15 MiB, and a query is to stay under 256 MiB.
enum { MAX_THREADS = 12 };

struct run {
    const struct parallel_work *work;
    pthread_mutex_t mutex; // Guards all below, and is held while consuming.
    pthread_cond_t turn_changed;
    size_t next_job, consumed;
    bool has_failed;
    struct error *err;
};

static void *run_jobs(void *argument) {
    struct run *run = argument;
    const struct parallel_work *work = run->work;
    CLEANUP(memory_cleanup) void *worker = memory_zeroed(1, work->worker_bytes);
    struct error err;
    pthread_mutex_lock(&run->mutex);
    while (!run->has_failed && run->next_job < work->job_count) {
        size_t job = run->next_job++;
        pthread_mutex_unlock(&run->mutex);
        bool is_done = work->prepare(work->context, worker, job, &err);
        pthread_mutex_lock(&run->mutex);
        while (work->is_ordered && run->consumed != job && !run->has_failed)
            pthread_cond_wait(&run->turn_changed, &run->mutex);
        if (!run->has_failed && !(is_done && work->consume(work->context, worker, job, &err))) {
            run->has_failed = true;
            *run->err = err;
        }
        run->consumed++;
        pthread_cond_broadcast(&run->turn_changed);
    }
    pthread_mutex_unlock(&run->mutex);
    work->free_worker(worker);
    return NULL;
}

bool parallel_run(const struct parallel_work *work, struct error *err) {
    struct run run = {work, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .err = err};
    cpu_set_t cores;
    size_t wanted =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : MAX_THREADS;
    wanted = min_u64(min_u64(wanted, MAX_THREADS), work->job_count);

    // If a thread cannot start, the others do its share.
    pthread_t helpers[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, run_jobs, &run) == 0)
        started++;
    run_jobs(&run);
    while (started)
        pthread_join(helpers[--started], NULL);
    return !run.has_failed;
}
