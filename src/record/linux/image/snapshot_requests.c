#include "record/linux/image/snapshot_requests.h"

#include "record/linux/proc_files.h"
#include "record/linux/snapshot/capture.h"
#include "wire/system.h"

enum { NAMES_WAIT_NS = 200000000 };

static bool catch_up(void *context, struct error *err) {
    struct recording *recording = context;
    bool goes_on = recording_advance_to_now(recording);
    if (atomic_load(&recording->pool->execs_under_way))
        return error_set(err, "it has started another program with exec");
    return goes_on || error_set(err, "its recording has stopped");
}

static void store(void *context, const struct snapshot *snapshot, struct snapshot_note about) {
    struct recording *recording = context;
    builder_add_snapshot(&recording->builder, snapshot, about);
}

static void note_failure(struct recording *recording, const struct error *cause) {
    CLEANUP(memory_cleanup)
    char *text = memory_format("no snapshot was taken: %s%s%s", cause->message,
                               *cause->hint ? "; " : "", cause->hint);
    builder_add_lack(&recording->builder, LACK_NO_SNAPSHOT, text);
}

static bool capture(struct snapshot_requests *requests, struct error *err) {
    struct recording *recording = requests->recording;
    // A block that the trace lacks could hold any other.
    if (recording->pool->settings.sample_bytes || recording->interpreter.gaps.is_paused) {
        error_set(err, "the trace does not have every block");
        return error_add_hint(err, "record without --sample or a pause, or have `memtrace snapshot "
                                   "PID -o FILE` write a trace of its own");
    }
    if (!proc_is_usable())
        return error_set(err, "/proc is missing, or is another PID namespace's");
    struct capture_request request = {
        .interpreter = &recording->interpreter,
        .occasion = atomic_load(&recording->pool->snapshots.exiting_tid) ? SNAPSHOT_AT_EXIT
                                                                         : SNAPSHOT_ON_REQUEST,
        .walks_heap = !recording_has_every_block(recording),
        .hints_addr = recording->pool->snapshots.hints_addr,
        .exit_watch = &requests->exit_watch,
        .exiting_tid = (pid_t)atomic_load(&recording->pool->snapshots.exiting_tid),
        .context = recording,
        .catch_up = catch_up,
        .store = store};
    return capture_snapshot(&request, err);
}

static bool wants_exit_watch(const struct pool *pool) {
    return pool->settings.wants_snapshot_at_exit && pool->settings.takes_snapshots &&
           proc_is_usable();
}

void snapshot_requests_prepare(struct snapshot_requests *requests, const struct pool *pool,
                               pid_t pid) {
    if (wants_exit_watch(pool))
        exit_watch_consider(&requests->exit_watch, pid);
}

void snapshot_requests_free(struct snapshot_requests *requests) {
    exit_watch_stop(&requests->exit_watch);
}

// A snapshot stops the watch, as does an exec that then fails; and a new module may call for one.
static void keep_watching(struct snapshot_requests *requests) {
    const struct recording *recording = requests->recording;
    const struct address_space *space = &recording->interpreter.space;
    const struct pool *pool = recording->pool;
    if (recording->stop_reason || atomic_load(&pool->snapshots.exiting_tid)) {
        exit_watch_stop(&requests->exit_watch);
    } else if (!atomic_load(&pool->execs_under_way)) {
        if (requests->modules_searched != recording->catalog->modules.count)
            snapshot_requests_prepare(requests, pool, space->pid);
        requests->modules_searched = recording->catalog->modules.count;
        exit_watch_resume(&requests->exit_watch);
    }
}

bool snapshot_requests_take_one(struct snapshot_requests *requests, struct error *err) {
    struct recording *recording = requests->recording;
    if (exit_watch_is_holding(&requests->exit_watch))
        atomic_store(&recording->pool->snapshots.exiting_tid, (uint32_t)requests->exit_watch.pid);
    bool is_taken = capture(requests, err);
    keep_watching(requests);
    if (!is_taken)
        note_failure(recording, err);
    else if (atomic_load(&recording->pool->snapshots.exiting_tid))
        catalog_set_property(recording->catalog, PROPERTY_EXIT_SNAPSHOT, 1, NULL);
    // So that a query straight after it has the names of variables.
    resolver_exchange(recording->resolver, &recording->builder, NAMES_WAIT_NS);
    if (is_taken)
        return recording_flush(recording, err);
    struct error kept_for_poll;
    recording_flush(recording, &kept_for_poll);
    return false;
}

void snapshot_requests_answer(struct snapshot_requests *requests) {
    struct pool_snapshots *shared = &requests->recording->pool->snapshots;
    uint32_t asked = atomic_load(&shared->asked);
    bool is_wanted = asked != requests->answered || exit_watch_is_holding(&requests->exit_watch);
    if (!is_wanted || requests->recording->stop_reason) {
        keep_watching(requests);
        return;
    }
    struct error noted_in_trace;
    bool is_taken = snapshot_requests_take_one(requests, &noted_in_trace);
    requests->answered = asked;
    atomic_store(&shared->has_failed, !is_taken);
    atomic_store(&shared->answered, asked);
    system_wake(&shared->answered);
}

void snapshot_requests_finish(struct snapshot_requests *requests) {
    struct recording *recording = requests->recording;
    const struct pool *pool = recording->pool;
    enum ending ending = recording->interpreter.ending.kind;
    if (!pool->settings.wants_snapshot_at_exit || atomic_load(&pool->snapshots.exiting_tid) ||
        ending == ENDING_EXEC)
        return;
    struct error cause;
    error_set(&cause, "%s",
              ending == ENDING_SIGNAL
                  ? "a signal ended the program"
                  : "the program did not end by exit(), or memtrace could not stop it there");
    error_add_hint(&cause, "`memtrace snapshot PID` takes one while it runs");
    note_failure(recording, &cause);
}
