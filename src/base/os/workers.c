#include "base/os/workers.h"

#include "base/memory.h"
#include "base/os/clock.h"

#include <pthread.h>
#include <stdlib.h>

struct workers {
    pthread_mutex_t mutex; // Guards the queue, the counts, `is_closing` and each job's `is_done`.
    pthread_cond_t job_added, job_done;
    struct worker_job *first;
    bool is_closing;
    size_t queued_count, idle_count; // Of jobs, and of threads that wait for one.
    size_t thread_count;
    pthread_t *threads;
    uint64_t owner_cpu_ns;
};

struct workers *workers_create(void) {
    struct workers *workers = memory_zeroed(1, sizeof *workers);
    pthread_mutex_init(&workers->mutex, NULL);
    pthread_cond_init(&workers->job_added, NULL);
    pthread_cond_init(&workers->job_done, NULL);
    return workers;
}

void workers_destroy(struct workers *workers) {
    if (!workers)
        return;
    pthread_mutex_lock(&workers->mutex);
    workers->is_closing = true;
    pthread_cond_broadcast(&workers->job_added);
    pthread_mutex_unlock(&workers->mutex);
    for (size_t i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    free(workers->threads);
    pthread_cond_destroy(&workers->job_added);
    pthread_cond_destroy(&workers->job_done);
    pthread_mutex_destroy(&workers->mutex);
    free(workers);
}

// With the mutex held, which it lets go of meanwhile. Returns the CPU time that the job took.
static uint64_t run_first(struct workers *workers) {
    struct worker_job *job = workers->first;
    workers->first = job->next;
    workers->queued_count--;
    pthread_mutex_unlock(&workers->mutex);
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    job->run(job);
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    pthread_mutex_lock(&workers->mutex);
    job->cpu_ns = cpu_ns;
    job->is_done = true;
    pthread_cond_signal(&workers->job_done);
    return cpu_ns;
}

static void *work(void *argument) {
    struct workers *workers = argument;
    pthread_mutex_lock(&workers->mutex);
    while (!workers->is_closing) {
        if (workers->first) {
            run_first(workers);
            continue;
        }
        workers->idle_count++;
        pthread_cond_wait(&workers->job_added, &workers->mutex);
        workers->idle_count--;
    }
    pthread_mutex_unlock(&workers->mutex);
    return NULL;
}

void workers_start_threads(struct workers *workers, size_t count) {
    if (count <= workers->thread_count)
        return;
    workers->threads = memory_resize(workers->threads, count, sizeof *workers->threads);
    while (workers->thread_count < count &&
           pthread_create(&workers->threads[workers->thread_count], NULL, work, workers) == 0)
        workers->thread_count++;
}

static void add(struct workers *workers, struct worker_job *job, bool is_first) {
    pthread_mutex_lock(&workers->mutex);
    struct worker_job **place = &workers->first;
    while (!is_first && *place)
        place = &(*place)->next;
    job->is_done = false;
    job->next = *place;
    *place = job;
    workers->queued_count++;
    pthread_cond_signal(&workers->job_added);
    pthread_mutex_unlock(&workers->mutex);
}

void workers_add(struct workers *workers, struct worker_job *job) {
    add(workers, job, false);
}

void workers_add_first(struct workers *workers, struct worker_job *job) {
    add(workers, job, true);
}

bool workers_have_done(struct workers *workers, const struct worker_job *job) {
    pthread_mutex_lock(&workers->mutex);
    bool is_done = job->is_done;
    pthread_mutex_unlock(&workers->mutex);
    return is_done;
}

// With the mutex held. A job that an idle thread is waking for is left to it.
static void help_or_wait(struct workers *workers) {
    if (workers->queued_count > workers->idle_count)
        workers->owner_cpu_ns += run_first(workers);
    else
        pthread_cond_wait(&workers->job_done, &workers->mutex);
}

void workers_wait_for(struct workers *workers, const struct worker_job *job) {
    pthread_mutex_lock(&workers->mutex);
    while (!job->is_done)
        help_or_wait(workers);
    pthread_mutex_unlock(&workers->mutex);
}

void workers_wait_once(struct workers *workers, const struct worker_job *job) {
    pthread_mutex_lock(&workers->mutex);
    if (!job->is_done)
        help_or_wait(workers);
    pthread_mutex_unlock(&workers->mutex);
}

bool workers_stand_in(struct workers *workers) {
    pthread_mutex_lock(&workers->mutex);
    bool is_needed = workers->first && workers->thread_count == 0;
    if (is_needed)
        workers->owner_cpu_ns += run_first(workers);
    pthread_mutex_unlock(&workers->mutex);
    return is_needed;
}

uint64_t workers_owner_cpu_ns(const struct workers *workers) {
    return workers->owner_cpu_ns;
}
