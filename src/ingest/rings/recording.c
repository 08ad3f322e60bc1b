#include "ingest/rings/recording.h"

#include "base/os/clock.h"

#include <string.h>

enum { TICK_NS = 1000 };

// A reader, or a trace whose recorder is killed, is never further behind than this.
static const uint64_t FLUSH_EVERY_NS = 500 * NS_PER_MILLISECOND;

static const char OWN_MALLOC[] =
    "the executable defines malloc itself, so calls to it are not recorded; link its allocator as "
    "a shared library, or build without it or without the sanitizer";

// What the reader adds to a recording cannot come from a ring.
static bool take_from_ring(void *context, uint32_t ring, uint64_t header, const uint64_t *fields,
                           uint64_t time_ns) {
    struct recording *recording = context;
    return wire_may_be_in_ring(wire_header_kind(header)) &&
           interpreter_take(&recording->interpreter, ring, header, fields, time_ns);
}

static void take_from_reader(void *context, enum wire_kind kind, const void *fields,
                             size_t size_bytes, uint64_t time_ns) {
    struct recording *recording = context;
    uint64_t header = wire_header(kind, WIRE_HEADER_WORDS + size_bytes / sizeof(uint64_t), 0);
    // A gap that is still open ends before a pause begins or ends.
    if (kind == WIRE_PAUSE)
        interpreter_settle(&recording->interpreter, time_ns, true);
    interpreter_take(&recording->interpreter, 0, header, fields, time_ns);
}

static void note_stop(void *context, const char *reason) {
    struct recording *recording = context;
    interpreter_settle(&recording->interpreter, recording->clock->elapsed_ns, false);
    recording->stop_reason = reason;
    recording->stopped_at_ns = recording->builder.span.now_ns;
}

static void take_rss_reading(struct recording *recording,
                             const struct stamped_rss_reading *reading) {
    uint64_t time_ns = stamp_clock_time_ns(recording->clock, reading->stamp);
    const uint64_t *end = reading->records.items + reading->records.count;
    for (const uint64_t *next = reading->records.items; next < end;) {
        uint64_t header = *next++;
        interpreter_take(&recording->interpreter, 0, header, next, time_ns);
        next += wire_header_words(header) - WIRE_HEADER_WORDS;
    }
}

static void interleave_rss_readings(void *context, uint64_t until) {
    struct recording *recording = context;
    CLEANUP(array_cleanup) rss_reading_array readings = {0};
    rss_thread_take(recording->rss_thread, until, &readings);
    array_each (reading, &readings) {
        if (pool_reader_take_until(&recording->reader, reading->stamp))
            take_rss_reading(recording, reading);
        array_free(&reading->records);
    }
}

bool recording_start(struct recording *recording, const struct recording_start *start,
                     struct error *err) {
    struct interpreter *interpreter = &recording->interpreter;
    recording->pool = start->view->pool;
    recording->clock = start->clock;
    recording->catalog = start->catalog;
    recording->is_late = start->is_late;
    recording->started_paused = start->is_paused;
    recording->rss_thread =
        rss_thread_start(start->view->pool, start->rss, start->clock->shared != NULL);
    pool_reader_init(&recording->reader, start->view, start->clock,
                     (struct pool_consumer){.context = recording,
                                            .take = take_from_ring,
                                            .put = take_from_reader,
                                            .stop = note_stop,
                                            .interleave = interleave_rss_readings});
    catalog_set_property(start->catalog, PROPERTY_SAMPLE_BYTES,
                         start->view->pool->settings.sample_bytes, NULL);
    builder_init(
        &recording->builder, start->catalog, start->file,
        (struct builder_options){.tick_ns = TICK_NS, .keep_bytes = start->options.keep_bytes});
    recording->resolver = resolver_create(start->options.places, err);
    if (!recording->resolver)
        return false;
    interpreter_init(interpreter, &recording->builder, recording->resolver, start->pid);
    interpreter->keeps_forks = true;
    bool has_started = start->inheritance ? inheritance_apply(start->inheritance, interpreter, err)
                                          : builder_start(&recording->builder, 0, 0, err);
    if (!has_started)
        return false;
    interpreter_malloc_heap(interpreter, start->is_late);
    gaps_set_paused(&interpreter->gaps, start->is_paused);
    return true;
}

void recording_free(struct recording *recording) {
    rss_thread_stop(recording->rss_thread);
    resolver_destroy(recording->resolver);
    interpreter_free(&recording->interpreter);
    builder_free(&recording->builder);
}

// Returns how many records were taken.
static uint64_t drain(struct recording *recording, bool has_program_ended) {
    struct pool_reader *reader = &recording->reader;
    bool had_stopped = reader->has_stopped;
    uint64_t records =
        has_program_ended ? pool_reader_drain_all(reader) : pool_reader_drain(reader);
    if (!had_stopped) {
        interpreter_settle(&recording->interpreter, recording->clock->elapsed_ns,
                           has_program_ended);
        resolver_exchange(recording->resolver, &recording->builder, 0);
    }
    return records;
}

bool recording_flush(struct recording *recording, struct error *err) {
    recording->flushed_at_ns = recording->clock->elapsed_ns;
    interpreter_settle(&recording->interpreter, recording->flushed_at_ns, true);
    return builder_flush(&recording->builder, err);
}

void recording_catch_up(struct recording *recording) {
    drain(recording, false);
}

bool recording_advance_to_now(struct recording *recording) {
    recording_catch_up(recording);
    interpreter_settle(&recording->interpreter, recording->clock->elapsed_ns, true);
    intake_advance(&recording->interpreter.intake, recording->clock->elapsed_ns);
    return !recording->stop_reason;
}

bool recording_poll(struct recording *recording, uint64_t *records, struct error *err) {
    *records = drain(recording, false);
    bool is_flush_due = recording->clock->elapsed_ns - recording->flushed_at_ns >= FLUSH_EVERY_NS;
    // A builder that has failed says why when it is flushed.
    if (is_flush_due || recording->builder.has_failed)
        return recording_flush(recording, err);
    return true;
}

bool recording_mark(struct recording *recording, const char *label) {
    struct error kept_for_poll;
    if (!recording_advance_to_now(recording))
        return false;
    intake_mark(&recording->interpreter.intake, label);
    return recording_flush(recording, &kept_for_poll);
}

bool recording_set_paused(struct recording *recording, bool is_paused) {
    struct error kept_for_poll;
    return pool_reader_set_paused(&recording->reader, is_paused) &&
           recording_flush(recording, &kept_for_poll);
}

bool recording_has_every_block(const struct recording *recording) {
    return !recording->is_late && !recording->pool->settings.sample_bytes &&
           !recording->interpreter.gaps.is_paused && !recording->started_paused;
}

static struct run_ending describe_ending(struct recording *recording, enum ending kind,
                                         int status) {
    const struct pool *pool = recording->pool;
    struct run_ending ending = {.kind = kind,
                                .status = (uint64_t)status,
                                .time_ns = recording->clock->elapsed_ns,
                                .stopped_at_ns = recording->stopped_at_ns};
    if (recording->stop_reason) {
        ending.kind = ENDING_STOPPED;
        ending.detail = catalog_add_text(recording->catalog, recording->stop_reason);
    } else if (kind == ENDING_EXEC) {
        // The program may have left it without a NUL.
        char exec_path[sizeof pool->exec_path] = {0};
        memcpy(exec_path, pool->exec_path, sizeof exec_path - 1);
        ending.detail = catalog_add_text(recording->catalog, exec_path);
        ending.time_ns = recording->builder.span.now_ns;
    }
    return ending;
}

void recording_take_rest(struct recording *recording, enum ending ending, int status) {
    drain(recording, ending != ENDING_SHUTDOWN);
    rss_thread_stop(TAKE(recording->rss_thread));
    recording->reader.has_stopped = true;
    recording->interpreter.ending = describe_ending(recording, ending, status);
}

void recording_end(struct recording *recording) {
    if (atomic_load(&recording->pool->problem) == POOL_PROBLEM_OWN_MALLOC)
        builder_add_lack(&recording->builder, LACK_ALLOCATOR, OWN_MALLOC);
    interpreter_finish(&recording->interpreter);
}
