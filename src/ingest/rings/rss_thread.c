#include "record/linux/image/rss_thread.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "wire/counter.h"
#include "wire/linux/smaps.h"
#include "wire/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

// The program can overwrite the bell, so no wait is longer than this.
enum { LONGEST_NAP_NS = 100000000 };

struct sample_thread {
    struct pool *pool;
    bool uses_shared_clock;
    pthread_t thread;
    atomic_bool is_stopping;
    pthread_mutex_t mutex;
    sample_array samples; // Under the mutex.
    struct smaps_files files;
    struct rss_reader rss_reader;
};

static void put_record(void *context, enum wire_kind kind, const void *fields, size_t size_bytes) {
    u64_array *records = context;
    size_t count = size_bytes / sizeof(uint64_t);
    array_push(records, wire_header(kind, WIRE_HEADER_WORDS + count, 0));
    array_extend(records, records->count + count);
    memcpy(records->items + records->count - count, fields, size_bytes);
}

static void publish(struct sample_thread *thread) {
    struct sample sample = {0};
    rss_reader_report(&thread->rss_reader, put_record, &sample.records);
    // Under the mutex, so that a reader whose clock is past the stamp finds the sample.
    pthread_mutex_lock(&thread->mutex);
    sample.stamp = thread->uses_shared_clock
                       ? pool_shared_stamp(thread->pool, clock_ns(CLOCK_MONOTONIC))
                       : counter_read_ordered();
    array_push(&thread->samples, sample);
    pthread_mutex_unlock(&thread->mutex);
}

static void *run(void *argument) {
    struct sample_thread *thread = argument;
    struct pool_rss *rss = &thread->pool->rss;
    for (;;) {
        uint32_t bell = atomic_load(&rss->bell), asked = atomic_load(&rss->asked);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (atomic_load(&thread->is_stopping))
            return NULL;
        if (asked == atomic_load(&rss->answered) && now_ns < thread->rss_reader.due_ns) {
            system_wait(&rss->bell, bell,
                        min_u64(thread->rss_reader.due_ns - now_ns, LONGEST_NAP_NS));
            continue;
        }
        if (thread->files.smaps_fd >= 0 &&
            rss_reader_read(&thread->rss_reader, smaps_survey, &thread->files))
            publish(thread);
        else
            thread->rss_reader.due_ns = max_u64(thread->rss_reader.due_ns, now_ns + LONGEST_NAP_NS);
        rss_reader_answer(&thread->rss_reader, rss, asked);
    }
}

bool sample_thread_sees_proc(void) {
    char name[32] = "";
    return readlink("/proc/self", name, sizeof name - 1) > 0 && strtol(name, NULL, 10) == getpid();
}

int sample_thread_open(pid_t pid, const char *name) {
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/%d/%s", (int)pid, name);
    return sample_thread_sees_proc() ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static void destroy(struct sample_thread *thread) {
    fd_cleanup(&thread->files.smaps_fd);
    fd_cleanup(&thread->files.pagemap_fd);
    array_each (sample, &thread->samples)
        array_free(&sample->records);
    array_free(&thread->samples);
    free(thread);
}

struct sample_thread *sample_thread_start(struct pool *pool, pid_t pid, bool uses_shared_clock) {
    struct sample_thread *thread = memory_zeroed(1, sizeof *thread);
    thread->pool = pool;
    thread->uses_shared_clock = uses_shared_clock;
    thread->files.smaps_fd = sample_thread_open(pid, "smaps");
    thread->files.pagemap_fd = sample_thread_open(pid, "pagemap");
    pthread_mutex_init(&thread->mutex, NULL);
    if (pthread_create(&thread->thread, NULL, run, thread) == 0)
        return thread;
    atomic_store(&pool->rss.worth_ns, 0);
    destroy(thread);
    return NULL;
}

void sample_thread_stop(struct sample_thread *thread) {
    if (!thread)
        return;
    atomic_store(&thread->is_stopping, true);
    system_ring(&thread->pool->rss.bell);
    pthread_join(thread->thread, NULL);
    destroy(thread);
}

void sample_thread_take(struct sample_thread *thread, uint64_t until, sample_array *taken) {
    if (!thread)
        return;
    pthread_mutex_lock(&thread->mutex);
    size_t kept = 0;
    array_each (sample, &thread->samples)
        if (sample->stamp < until)
            array_push(taken, *sample);
        else
            thread->samples.items[kept++] = *sample;
    thread->samples.count = kept;
    pthread_mutex_unlock(&thread->mutex);
}
