#include "runtime/process.h"

#include "runtime/api/registry.h"
#include "runtime/sender/sender.h"
#include "runtime/session.h"

#include <pthread.h>
#include <stdlib.h>

// Also covers kernels that cannot wipe on fork, and a fork from a signal handler that interrupted
// a hook: the rest of that record goes to the child's own memory.
static void leave_session_in_child(void) {
    registry_after_fork(true);
    sender_after_fork();
    if (!session.pool)
        return;
    size_t buffer_count = session.pool->settings.buffer_count;
    atomic_store(&session.fork_state->is_recording, false);
    os_blank_mapping(session.pool, pool_size_bytes(buffer_count));
}

static void note_fork_in_parent(void) {
    registry_after_fork(false);
    if (session_is_recording())
        atomic_store(&session.pool->has_forked, 1);
}

__attribute__((constructor(101))) static void watch_process(void) {
    pthread_atfork(registry_before_fork, note_fork_in_parent, leave_session_in_child);
}

static void finish_recording(int status, void *unused) {
    (void)unused;
    sender_stop(WIRE_ENDING_EXIT, status & 0xff);
}

static void take_last_snapshot(int status, void *unused) {
    (void)status, (void)unused;
    session_snapshot_last();
}

// Recording goes on: other destructors, and libc itself, still free after this one.
__attribute__((destructor(101))) static void on_exit_begun(void) {
    // A handler that is added this late runs after every module's destructors.
    if (sender_is_running()) {
        on_exit(finish_recording, NULL);
    } else if (session_is_own_process()) {
        atomic_store(&session.pool->has_begun_exit, 1);
        session_sample_last();
        if (session.pool->settings.wants_snapshot_at_exit)
            on_exit(take_last_snapshot, NULL);
    }
}

static void flush_at_quick_exit(void) {
    sender_flush_ending(WIRE_ENDING_ABRUPT_EXIT, 0);
}

void process_watch_quick_exit(void) {
    static bool is_watching;
    is_watching = is_watching || at_quick_exit(flush_at_quick_exit) == 0;
}
