#include "runtime/linux/process.h"

#include "runtime/api/registry.h"
#include "runtime/linux/children.h"
#include "runtime/linux/os.h"
#include "runtime/sender.h"
#include "runtime/session.h"

#include <pthread.h>
#include <stdlib.h>

// For the child. The registry's lock lets one fork through at a time.
static struct {
    uint64_t number; // 0 if it is not followed.
    uint64_t scope, frames;
    uint32_t image, thinning;
    bool is_from_first_thread;
} last_fork;

// A parent that forks faster than the recorder greets would bury it in waiting children.
static void wait_for_earlier_children(void) {
    enum { MOST_UNMET = 4, NAP_NS = 200000, PATIENCE_NS = 100000000 };
    for (uint64_t waited_ns = 0;
         waited_ns < PATIENCE_NS &&
         atomic_load(&session.pool->forks) > atomic_load(&session.pool->forks_met) + MOST_UNMET;)
        waited_ns += os_sleep(NAP_NS);
}

static void note_fork(void) {
    registry_before_fork();
    last_fork.number = 0;
    struct thread *thread = session.is_joined ? thread_current() : NULL;
    if (!thread || !session_has_reader() ||
        !(session.pool->settings.follows_forks || session.is_attached) || !children_can_follow())
        return;
    wait_for_earlier_children();
    last_fork.number = atomic_fetch_add(&session.pool->forks, 1) + 1;
    last_fork.scope = thread->scope;
    last_fork.frames = atomic_load(&session.pool->frames);
    last_fork.image = session.pool->settings.image;
    last_fork.thinning = atomic_load(&session.pool->thinning);
    last_fork.is_from_first_thread = os_thread_id() == session.pid;
    notice_send(thread, &(struct notice){WIRE_FORK,
                                         RECORD_REQUIRED,
                                         .field_count = 2,
                                         {last_fork.number, !*session.can_skip_ordering}});
}

static void go_on_in_parent(void) {
    registry_after_fork(false);
}

static void rejoin(struct pool *pool) {
    session.lacks_first_thread |= !last_fork.is_from_first_thread;
    atomic_store(&pool->problem, session_prepare(pool));
    if (atomic_load(&pool->problem) != POOL_PROBLEM_NONE)
        return;
    session.is_joined = true;
    atomic_store(&pool->frames, last_fork.frames);
    registry_begin_session(SESSION_IS_FORKED);
    session_set_paused(last_fork.thinning & POOL_IS_PAUSED);
    struct thread *thread = thread_current();
    if (thread)
        thread->scope = last_fork.scope;
}

// Blanking also covers kernels that cannot wipe on fork, and a fork from a signal handler that
// interrupted a hook: the rest of that record goes to the child's own memory.
static void go_on_in_child(void) {
    registry_after_fork(true);
    sender_after_fork();
    if (!session.pool)
        return;
    atomic_store(&session.fork_state->is_recording, false);
    os_blank_mapping(session.pool, session.pool_bytes);
    struct pool *pool =
        last_fork.number ? children_connect_after_fork(last_fork.image, last_fork.number) : NULL;
    if (pool)
        rejoin(pool);
}

__attribute__((constructor(101))) static void watch_process(void) {
    pthread_atfork(note_fork, go_on_in_parent, go_on_in_child);
}

static void finish_recording(int status, void *unused) {
    (void)unused;
    sender_stop(WIRE_ENDING_EXIT, status & 0xff);
}

static void note_exit(int status, void *unused) {
    (void)unused;
    session_note_exit(status);
}

// Recording goes on: other destructors, and libc itself, still free after this one.
__attribute__((destructor(101))) static void on_exit_begun(void) {
    // A handler that is added this late runs after every module's destructors.
    if (sender_is_running()) {
        on_exit(finish_recording, NULL);
    } else if (session_is_own_process()) {
        atomic_store(&session.pool->has_begun_exit, 1);
        session_sample_last();
        on_exit(note_exit, NULL);
    }
}

static void flush_at_quick_exit(void) {
    sender_flush_ending(WIRE_ENDING_ABRUPT_EXIT, 0);
}

void process_watch_quick_exit(void) {
    static bool is_watching;
    is_watching = is_watching || at_quick_exit(flush_at_quick_exit) == 0;
}
