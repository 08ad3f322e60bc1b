#include "ingest/rings/rss_thread.h"

#include "base/os/clock.h"
#include "wire/counter.h"
#include "wire/system.h"

#include <pthread.h>
#include <string.h>

// The program can overwrite the bell, so no wait is longer than this.
enum { LONGEST_NAP_NS = 100000000 };

// Between readings, a glance at the total tells whether a new peak is worth one.
enum { GLANCE_EVERY_NS = 2000000, LEAST_RISE_BYTES = 1 << 20, LEAST_RISE_DIVISOR = 32 };
// A run can have hundreds of processes that only wait, and their glances must not add up.
enum { IDLE_AFTER_NS = 100000000, IDLE_GLANCE_EVERY_NS = 10000000 };
// Such readings take at most a tenth of the time.
enum { PEAK_PAUSE_FACTOR = 10 };

struct rss_thread {
    struct pool *pool;
    struct rss_source source;
    bool uses_shared_clock;
    pthread_t thread;
    atomic_bool is_stopping;
    pthread_mutex_t mutex;
    rss_reading_array readings; // Under the mutex.
    struct rss_reader reader;
    uint64_t read_at_ns;
    uint64_t glanced_bytes, changed_at_ns;
    uint64_t highest_bytes; // Of the glances that came just before a reading.
};

static void put_record(void *context, enum wire_kind kind, const void *fields, size_t size_bytes) {
    u64_array *records = context;
    size_t count = size_bytes / sizeof(uint64_t);
    array_push(records, wire_header(kind, WIRE_HEADER_WORDS + count, 0));
    array_extend(records, records->count + count);
    memcpy(records->items + records->count - count, fields, size_bytes);
}

static void publish(struct rss_thread *thread) {
    struct stamped_rss_reading reading = {0};
    rss_reader_report(&thread->reader, put_record, &reading.records);
    // Under the mutex, so that a reader whose clock is past the stamp finds the reading.
    pthread_mutex_lock(&thread->mutex);
    reading.stamp = thread->uses_shared_clock
                        ? pool_shared_stamp(thread->pool, clock_ns(CLOCK_MONOTONIC))
                        : counter_read_ordered();
    array_push(&thread->readings, reading);
    pthread_mutex_unlock(&thread->mutex);
}

static void glance(struct rss_thread *thread, uint64_t now_ns) {
    const struct rss_source *source = &thread->source;
    if (!source->survey || !source->resident_bytes)
        return;
    uint64_t bytes = source->resident_bytes(source->context);
    if (bytes != thread->glanced_bytes)
        thread->changed_at_ns = now_ns;
    thread->glanced_bytes = bytes;
}

static uint64_t time_to_next_glance_ns(const struct rss_thread *thread, uint64_t now_ns) {
    if (!thread->glanced_bytes)
        return LONGEST_NAP_NS;
    return now_ns - thread->changed_at_ns < IDLE_AFTER_NS ? GLANCE_EVERY_NS : IDLE_GLANCE_EVERY_NS;
}

// Readings come ever more seldom, and a short peak would otherwise fall between two of them.
static bool is_at_new_peak(const struct rss_thread *thread, uint64_t now_ns) {
    uint64_t least_rise = max_u64(LEAST_RISE_BYTES, thread->highest_bytes / LEAST_RISE_DIVISOR);
    return now_ns - thread->read_at_ns >= PEAK_PAUSE_FACTOR * thread->reader.cost_ns &&
           thread->glanced_bytes >= thread->highest_bytes + least_rise;
}

static void *run(void *argument) {
    struct rss_thread *thread = argument;
    struct rss_reader *reader = &thread->reader;
    struct pool_rss *requests = &thread->pool->rss;
    for (;;) {
        uint32_t bell = atomic_load(&requests->bell);
        uint32_t asked = atomic_load(&requests->asked);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (atomic_load(&thread->is_stopping))
            return NULL;
        glance(thread, now_ns);
        if (asked == atomic_load(&requests->answered) && now_ns < reader->due_ns &&
            !is_at_new_peak(thread, now_ns)) {
            uint64_t nap_ns = time_to_next_glance_ns(thread, now_ns);
            system_wait(&requests->bell, bell, min_u64(reader->due_ns - now_ns, nap_ns));
            continue;
        }
        thread->read_at_ns = now_ns;
        thread->highest_bytes = max_u64(thread->highest_bytes, thread->glanced_bytes);
        if (thread->source.survey &&
            rss_reader_read(reader, thread->source.survey, thread->source.context))
            publish(thread);
        else
            reader->due_ns = max_u64(reader->due_ns, now_ns + LONGEST_NAP_NS);
        rss_reader_answer(reader, requests, asked);
    }
}

static void destroy(struct rss_thread *thread) {
    rss_reader_free(&thread->reader);
    array_each (reading, &thread->readings)
        array_free(&reading->records);
    array_free(&thread->readings);
    free(thread);
}

struct rss_thread *rss_thread_start(struct pool *pool, struct rss_source source,
                                    bool uses_shared_clock) {
    struct rss_thread *thread = memory_zeroed(1, sizeof *thread);
    thread->pool = pool;
    thread->source = source;
    thread->uses_shared_clock = uses_shared_clock;
    pthread_mutex_init(&thread->mutex, NULL);
    if (pthread_create(&thread->thread, NULL, run, thread) == 0)
        return thread;
    atomic_store(&pool->rss.worth_ns, 0);
    destroy(thread);
    return NULL;
}

void rss_thread_stop(struct rss_thread *thread) {
    if (!thread)
        return;
    atomic_store(&thread->is_stopping, true);
    system_ring(&thread->pool->rss.bell);
    pthread_join(thread->thread, NULL);
    destroy(thread);
}

void rss_thread_take(struct rss_thread *thread, uint64_t until, rss_reading_array *taken) {
    if (!thread)
        return;
    pthread_mutex_lock(&thread->mutex);
    size_t kept = 0;
    array_each (reading, &thread->readings) {
        if (reading->stamp < until)
            array_push(taken, *reading);
        else
            thread->readings.items[kept++] = *reading;
    }
    thread->readings.count = kept;
    pthread_mutex_unlock(&thread->mutex);
}
