// What the runtime does when the process forks or exits.
#include "runtime/api/registry.h"
#include "runtime/sender/sender.h"
#include "runtime/session.h"

#include <pthread.h>
#include <stdlib.h>

// Also covers kernels that cannot wipe on fork, and a fork from a signal handler that interrupted
// a hook: the rest of that record goes to the child's own memory.
static void leave_session_in_child(void) {
    registry_after_fork();
    sender_after_fork();
    if (!session.pool)
        return;
    size_t buffer_count = session.pool->settings.buffer_count;
    atomic_store(&session.fork_state->is_recording, false);
    os_blank_mapping(session.pool, pool_size_bytes(buffer_count));
}

static void note_fork_in_parent(void) {
    if (session_is_recording())
        atomic_store(&session.pool->has_forked, 1);
}

__attribute__((constructor(101))) static void watch_forks(void) {
    pthread_atfork(NULL, note_fork_in_parent, leave_session_in_child);
}

static void finish_recording(int status, void *unused) {
    (void)unused;
    sender_stop(WIRE_ENDING_EXIT, status & 0xff);
}

// Recording goes on: other destructors, and libc itself, still free after this one.
__attribute__((destructor(101))) static void on_exit_begun(void) {
    // A handler that is added this late runs after every module's destructors.
    if (sender_is_running()) {
        on_exit(finish_recording, NULL);
    } else if (session_is_own_process()) {
        atomic_store(&session.pool->has_begun_exit, 1);
        session_sample_last();
    }
}
