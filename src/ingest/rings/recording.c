#include "record/linux/image/recording.h"

#include "base/os/clock.h"
#include "record/linux/snapshot/capture.h"
#include "wire/system.h"

#include <string.h>

enum { TICK_NS = 1000 };

// A reader, or a trace whose recorder is killed, is never further behind than this.
static const uint64_t FLUSH_EVERY_NS = 500 * NS_PER_MILLISECOND;

static const char OWN_MALLOC[] =
    "the executable defines malloc itself, so calls to it are not recorded; link its allocator as "
    "a shared library, or build without it or without the sanitizer";

// What the reader adds to a recording cannot come from a ring.
static bool take_from_ring(void *interpreter, uint32_t ring, uint64_t header,
                           const uint64_t *fields, uint64_t time_ns) {
    return wire_may_be_in_ring(wire_header_kind(header)) &&
           interpreter_take(interpreter, ring, header, fields, time_ns);
}

bool recording_start(struct recording *recording, const struct recording_start *start,
                     struct error *err) {
    struct pool *pool = start->host->pool;
    struct interpreter *interpreter = &recording->interpreter;
    recording->host = start->host;
    recording->clock = start->clock;
    recording->catalog = start->catalog;
    recording->is_late = start->is_late;
    recording->samples = sample_thread_start(pool, start->pid, start->clock->shared != NULL);
    struct merge *merge = &recording->merge;
    merge->pool = pool;
    merge->buffer_count = start->host->buffer_count;
    merge->clock = start->clock;
    merge->sink = take_from_ring;
    merge->context = interpreter;
    catalog_set_property(start->catalog, PROPERTY_SAMPLE_BYTES, pool->settings.sample_bytes, NULL);
    builder_init(
        &recording->builder, start->catalog, start->file,
        (struct builder_options){.tick_ns = TICK_NS, .keep_bytes = start->options.keep_bytes});
    if (!(recording->resolver = resolver_create(start->options.places, err)))
        return false;
    interpreter_init(interpreter, &recording->builder, recording->resolver, start->pid);
    interpreter->keeps_forks = true;
    if (start->inheritance ? !inheritance_apply(start->inheritance, interpreter, err)
                           : !builder_start(&recording->builder, 0, 0, err))
        return false;
    interpreter_malloc_heap(interpreter, start->is_late);
    interpreter_set_paused(interpreter, start->host->started_paused);
    return true;
}

void recording_free(struct recording *recording) {
    sample_thread_stop(recording->samples);
    resolver_destroy(recording->resolver);
    interpreter_free(&recording->interpreter);
    builder_free(&recording->builder);
}

static void take_sample(struct recording *recording, const struct sample *sample) {
    uint64_t time_ns = stamp_clock_time_ns(recording->clock, sample->stamp);
    const uint64_t *words = sample->records.items;
    for (size_t at = 0; at < sample->records.count;
         at += 1 + wire_header_words(words[at]) - WIRE_HEADER_WORDS)
        interpreter_take(&recording->interpreter, 0, words[at], words + at + 1, time_ns);
}

static bool merge_with_samples(struct recording *recording, uint64_t until, uint64_t *records) {
    CLEANUP(array_cleanup) sample_array samples = {0};
    sample_thread_take(recording->samples, until, &samples);
    bool is_sound = true;
    array_each (sample, &samples) {
        is_sound = is_sound && merge_drain(&recording->merge, sample->stamp, records);
        if (is_sound)
            take_sample(recording, sample);
        array_free(&sample->records);
    }
    return is_sound && merge_drain(&recording->merge, until, records);
}

static void drain(struct recording *recording, bool is_last, uint64_t *records) {
    struct pool *pool = recording->host->pool;
    const struct stamp_clock *clock = recording->clock;
    const char *problem = pool_problem_text(atomic_load(&pool->problem));
    stamp_clock_read(recording->clock);
    if (recording->stop_reason || recording->is_over)
        return;
    if ((atomic_load(&pool->skip_reasons) & ~(uint32_t)POOL_IS_PAUSED) !=
        (pool->settings.sample_bytes ? POOL_IS_SAMPLED : 0u))
        problem = pool_problem_text(POOL_PROBLEM_OVERWRITTEN);
    struct pool_loss loss = pool_take_loss(pool, &recording->events_lost);
    if (loss.events)
        interpreter_add_loss(&recording->interpreter,
                             (struct open_gap){loss.events,
                                               stamp_clock_time_ns(clock, loss.first_stamp),
                                               stamp_clock_time_ns(clock, loss.last_stamp)});
    if (!merge_with_samples(recording, is_last ? UINT64_MAX : clock->stamp, records))
        problem = pool_problem_text(POOL_PROBLEM_OVERWRITTEN);
    interpreter_settle(&recording->interpreter, clock->elapsed_ns, is_last);
    resolver_exchange(recording->resolver, &recording->builder, 0);
    if (problem) {
        pool_host_give_up(recording->host);
        recording->stop_reason = problem;
        recording->stopped_at_ns = recording->builder.span.now_ns;
    }
}

static bool flush(struct recording *recording, struct error *err) {
    recording->flushed_at_ns = recording->clock->elapsed_ns;
    interpreter_settle(&recording->interpreter, recording->flushed_at_ns, true);
    return builder_flush(&recording->builder, err);
}

void recording_catch_up(struct recording *recording) {
    drain(recording, false, &(uint64_t){0});
}

static bool advance_to_now(struct recording *recording) {
    recording_catch_up(recording);
    interpreter_settle(&recording->interpreter, recording->clock->elapsed_ns, true);
    intake_advance(&recording->interpreter.intake, recording->clock->elapsed_ns);
    return !recording->stop_reason;
}

static bool catch_up(void *context, struct error *err) {
    struct recording *recording = context;
    advance_to_now(recording);

    if (atomic_load(&recording->host->pool->execs_under_way))
        return error_set(err, "it has started another program with exec");
    return !recording->stop_reason || error_set(err, "its recording has stopped");
}

static void warn(struct recording *recording, const struct error *cause) {
    CLEANUP(memory_cleanup)
    char *text = memory_format("no snapshot was taken: %s%s%s", cause->message,
                               *cause->hint ? "; " : "", cause->hint);
    builder_add_warning(&recording->builder, text);
}

// A block that the trace lacks could hold any other.
static bool can_take_snapshot(const struct recording *recording, struct error *err) {
    if (!recording->is_late && !recording->host->pool->settings.sample_bytes &&
        !recording->interpreter.is_paused && !recording->host->started_paused)
        return sample_thread_sees_proc() ||
               error_set(err, "/proc is missing, or is another PID namespace's");
    error_set(err, "the trace does not have every block");
    return error_add_hint(err, "record from the start, without --pid, --sample or a pause");
}

bool recording_snapshot(struct recording *recording, struct error *err) {
    enum { NAMES_WAIT_NS = 200000000 };
    struct capture_request request = {
        &recording->interpreter.space,
        (pid_t)atomic_load(&recording->host->pool->snapshots.exiting_tid), recording, catch_up};
    bool is_taken = can_take_snapshot(recording, err) && capture_snapshot(&request, err);
    if (!is_taken)
        warn(recording, err);
    // So that a query straight after it has the names of variables.
    resolver_exchange(recording->resolver, &recording->builder, NAMES_WAIT_NS);
    struct error later;
    return flush(recording, is_taken ? err : &later) && is_taken;
}

static void answer_snapshots(struct recording *recording) {
    struct pool_snapshots *snapshots = &recording->host->pool->snapshots;
    uint32_t asked = atomic_load(&snapshots->asked);
    if (asked == recording->snapshots_answered || recording->stop_reason)
        return;
    struct error noted_in_trace;
    atomic_store(&snapshots->has_failed, !recording_snapshot(recording, &noted_in_trace));
    atomic_store(&snapshots->answered, recording->snapshots_answered = asked);
    system_wake(&snapshots->answered);
}

bool recording_poll(struct recording *recording, uint64_t *records, struct error *err) {
    drain(recording, false, records);
    answer_snapshots(recording);
    bool is_flush_due = recording->clock->elapsed_ns - recording->flushed_at_ns >= FLUSH_EVERY_NS;
    return (!is_flush_due && !recording->builder.has_failed) || flush(recording, err);
}

bool recording_mark(struct recording *recording, const char *label) {
    struct error kept_for_poll;
    if (!advance_to_now(recording))
        return false;
    intake_mark(&recording->interpreter.intake, label);
    return flush(recording, &kept_for_poll);
}

// The gap starts before any event is left out, and ends after the last.
bool recording_set_paused(struct recording *recording, bool is_paused) {
    struct error kept_for_poll;
    if (!is_paused)
        pool_set_paused(recording->host->pool, false);
    if (!advance_to_now(recording))
        return false;
    interpreter_set_paused(&recording->interpreter, is_paused);
    if (is_paused)
        pool_set_paused(recording->host->pool, true);
    return flush(recording, &kept_for_poll);
}

static struct run_ending ending_of(struct recording *recording, struct image_ending seen) {
    const struct pool *pool = recording->host->pool;
    struct catalog *catalog = recording->catalog;
    struct run_ending ending = {seen.kind, (uint64_t)seen.status, recording->clock->elapsed_ns,
                                .stopped_at_ns = recording->stopped_at_ns};
    if (recording->stop_reason) {
        ending.kind = ENDING_STOPPED;
        ending.detail = catalog_add_text(catalog, recording->stop_reason);
    } else if (ending.kind == ENDING_EXEC) {
        char exec_path[sizeof pool->exec_path] = {0};
        ending.detail =
            catalog_add_text(catalog, memcpy(exec_path, pool->exec_path, sizeof exec_path - 1));
        ending.time_ns = recording->builder.span.now_ns;
    }
    return ending;
}

void recording_take_rest(struct recording *recording, struct image_ending ending) {
    drain(recording, ending.kind != ENDING_SHUTDOWN, &(uint64_t){0});
    sample_thread_stop(TAKE(recording->samples));
    recording->is_over = true;
    recording->interpreter.ending = ending_of(recording, ending);
}

void recording_end(struct recording *recording) {
    const struct pool *pool = recording->host->pool;
    if (atomic_load(&pool->problem) == POOL_PROBLEM_OWN_MALLOC)
        builder_add_warning(&recording->builder, OWN_MALLOC);
    if (pool->settings.wants_snapshot_at_exit && !atomic_load(&pool->snapshots.exiting_tid) &&
        recording->interpreter.ending.kind != ENDING_EXEC)
        warn(recording, &(struct error){.message = "the program did not end by exit() or _exit()",
                                        .hint = "`memtrace snapshot PID` takes one while it runs"});
    interpreter_finish(&recording->interpreter);
}
