#include "record/recording.h"

#include "base/clock.h"

#include <string.h>

enum { TICK_NS = 1000 };

// A reader, or a trace whose recorder is killed, is never further behind than this.
static const uint64_t FLUSH_EVERY_NS = 500 * NS_PER_MILLISECOND;
// Drops closer together than this are one gap.
static const uint64_t GAP_JOIN_NS = 10 * NS_PER_MILLISECOND;

static const char OVERWRITTEN[] = "the program wrote over the recorder's buffers";
static const char OWN_MALLOC[] =
    "the executable defines malloc itself, so calls to it are not recorded; link its allocator as "
    "a shared library, or build without it or without the sanitizer";

bool recording_start(struct recording *recording, struct pool_host *host, struct stamp_clock *clock,
                     struct catalog *catalog, struct output_file *file, pid_t pid,
                     struct recording_options options, struct error *err) {
    *recording = (struct recording){.host = host, .clock = clock, .catalog = catalog};
    recording->merge = (struct merge){.pool = host->pool, .buffer_count = host->buffer_count};
    builder_init(&recording->builder, catalog, file,
                 (struct builder_options){.tick_ns = TICK_NS, .keep_bytes = options.keep_bytes});
    recording->resolver = resolver_create(options.debug_directories, err);
    if (!recording->resolver || !builder_start(&recording->builder, 0, 0, err))
        return false;
    interpreter_init(&recording->interpreter, &recording->builder, recording->resolver, pid);
    return true;
}

void recording_free(struct recording *recording) {
    resolver_destroy(recording->resolver);
    merge_free(&recording->merge);
    interpreter_free(&recording->interpreter);
    builder_free(&recording->builder);
}

static void add_gap(struct recording *recording, struct open_gap gap) {
    builder_set_time(&recording->builder, gap.to_ns);
    builder_add_note(&recording->builder, (struct note){.kind = NOTE_GAP,
                                                        .address = gap.from_ns,
                                                        .size = gap.to_ns - gap.from_ns,
                                                        .value = gap.events});
}

static void close_gap(struct recording *recording) {
    if (recording->gap.events)
        add_gap(recording, recording->gap);
    recording->gap.events = 0;
}

// They have no block to end, so they are lost too. Repeating the last gap's times adds to its
// count.
static void count_frees_of_lost_blocks(struct recording *recording) {
    recording->gap.events = recording->interpreter.tracker.frees_of_lost_blocks;
    close_gap(recording);
}

// After the clock is read and before the rings are, so that no loss is taken for a program's fault.
static void notice_drops(struct recording *recording) {
    struct pool_drops *drops = &recording->host->pool->drops;
    uint64_t count = atomic_load(&drops->count);
    if (count <= recording->events_lost)
        return;
    struct open_gap *gap = &recording->gap;
    uint64_t from_ns = stamp_clock_time_ns(recording->clock, atomic_load(&drops->first_stamp));
    uint64_t to_ns = stamp_clock_time_ns(recording->clock, atomic_load(&drops->last_stamp));
    atomic_store(&drops->count_seen, count);
    gap->from_ns = gap->events ? min_u64(gap->from_ns, from_ns) : from_ns;
    gap->to_ns = max_u64(gap->from_ns, to_ns);
    gap->events += count - recording->events_lost;
    recording->events_lost = count;
    recording->interpreter.tracker.has_lost_events = true;
}

static const char *runtime_problem(const struct pool *pool) {
    switch (atomic_load(&pool->problem)) {
    case POOL_PROBLEM_NONE:
    case POOL_PROBLEM_OWN_MALLOC:
        return NULL;
    case POOL_PROBLEM_UNKNOWN_LIBC:
        return "the program's libc is not a glibc that memtrace knows";
    case POOL_PROBLEM_NO_MEMORY:
        return "the program had no address space left for the runtime; raise `ulimit -v`";
    case POOL_PROBLEM_STALLED:
        return "the recorder fell too far behind; raise --max-wait";
    case POOL_PROBLEM_TOO_MANY_MODULES:
        return "the program has more than 16384 modules loaded";
    default:
        return OVERWRITTEN;
    }
}

static void drain(struct recording *recording, bool is_last, uint64_t *records) {
    const char *problem = runtime_problem(recording->host->pool);
    stamp_clock_read(recording->clock);
    if (recording->stop_reason)
        return;
    bool is_stuck = merge_has_future_stamp(&recording->merge, recording->clock->stamp);
    notice_drops(recording);
    uint64_t until = is_last ? UINT64_MAX : recording->clock->stamp;
    if (!merge_drain(&recording->merge, recording->clock, until, &recording->interpreter,
                     records) ||
        is_stuck)
        problem = OVERWRITTEN;
    if (problem) {
        pool_host_give_up(recording->host);
        recording->stop_reason = problem;
        recording->stopped_at_ns = recording->builder.span.now_ns;
    }
}

bool recording_poll(struct recording *recording, uint64_t *records, struct error *err) {
    drain(recording, false, records);
    resolver_exchange(recording->resolver, &recording->builder, 0);
    uint64_t now_ns = recording->clock->elapsed_ns;
    bool is_flush_due = now_ns - recording->flushed_at_ns >= FLUSH_EVERY_NS;
    if (is_flush_due || now_ns - recording->gap.to_ns >= GAP_JOIN_NS)
        close_gap(recording);
    if (!is_flush_due && !recording->builder.has_failed)
        return true;
    recording->flushed_at_ns = now_ns;
    return builder_flush(&recording->builder, err);
}

static void note_ending(struct recording *recording, int exit_code, int signal_number) {
    const struct pool *pool = recording->host->pool;
    char exec_path[sizeof pool->exec_path] = {0};
    const char *detail = recording->stop_reason;
    enum ending ending = ENDING_STOPPED;
    if (recording->stop_reason) {
        add_gap(recording,
                (struct open_gap){0, recording->stopped_at_ns, recording->clock->elapsed_ns});
    } else if (atomic_load(&pool->execs_under_way)) {
        ending = ENDING_EXEC;
        detail = memcpy(exec_path, pool->exec_path, sizeof exec_path - 1);
    } else if (signal_number) {
        ending = ENDING_SIGNAL;
    } else {
        ending = atomic_load(&pool->has_begun_exit) ? ENDING_EXIT : ENDING_ABRUPT_EXIT;
    }
    struct catalog *catalog = recording->catalog;
    catalog_set_property(catalog, PROPERTY_ENDING, ending, detail);
    catalog_set_property(catalog, PROPERTY_END_STATUS,
                         (uint64_t)(signal_number ? signal_number : exit_code), NULL);
    uint64_t end_ns =
        ending == ENDING_EXEC ? recording->builder.span.now_ns : recording->clock->elapsed_ns;
    catalog_set_property(catalog, PROPERTY_END_TIME, end_ns - end_ns % TICK_NS, NULL);
}

void recording_end(struct recording *recording, int exit_code, int signal_number) {
    uint64_t records = 0;
    drain(recording, true, &records);
    resolver_exchange(recording->resolver, &recording->builder, 0);
    close_gap(recording);
    count_frees_of_lost_blocks(recording);
    if (atomic_load(&recording->host->pool->problem) == POOL_PROBLEM_OWN_MALLOC)
        builder_add_note(&recording->builder,
                         (struct note){.kind = NOTE_WARNING, .text = OWN_MALLOC});
    // The events go to the file first: if that write is cut short, no ending vouches for them.
    struct error kept_for_finish;
    builder_flush(&recording->builder, &kept_for_finish);
    note_ending(recording, exit_code, signal_number);
}
