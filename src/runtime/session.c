#include "runtime/session.h"

#include "runtime/connect.h"
#include "runtime/cpu_x86_64.h"
#include "runtime/environment.h"
#include "runtime/events.h"
#include "runtime/hooks.h"
#include "runtime/loader.h"
#include "runtime/unwind_rules.h"

#include <pthread.h>

struct session session;

static const char NEVER = 0;

void session_stop(enum pool_problem problem) {
    atomic_store(&session.fork_state->is_recording, false);
    if (problem != POOL_PROBLEM_NONE)
        atomic_store(&session.pool->problem, problem);
}

bool session_is_own_process(void) {
    return session_is_recording() && os_process_id() == session.pid;
}

static bool find_tid_offset(void) {
    // For debuggers, glibc describes the field as {bits, count, offset}.
    const uint32_t *field = loader_find(loader_first_module(), "_thread_db_pthread_tid").address;
    session.tid_offset = field ? field[2] : CPU_OLD_GLIBC_TID_OFFSET;
    uint32_t tid = session_libc_tid(cpu_thread_pointer());
    // Before 2.34 it stays 0 until libpthread starts.
    return tid == os_thread_id() || (!field && tid == 0);
}

static enum pool_problem join(struct pool *pool) {
    if (!find_tid_offset())
        return POOL_PROBLEM_UNKNOWN_LIBC;
    struct session_fork_state *fork_state = os_map_wiped_on_fork(sizeof *fork_state);
    if (!fork_state || !unwind_rules_start())
        return POOL_PROBLEM_NO_MEMORY;

    session.pool = pool;
    session.pid = os_process_id();
    session.record_free_stacks = pool->settings.record_free_stacks;
    session.use_shared_clock = pool->settings.use_shared_clock;
    const char *is_alone = loader_find(loader_first_module(), "__libc_single_threaded").address;
    session.can_skip_ordering = is_alone && !session.use_shared_clock ? is_alone : &NEVER;
    atomic_store(&fork_state->is_recording, true);
    session.fork_state = fork_state;

    bool hooks_come_first =
        loader_find(loader_first_module(), "malloc").module == loader_own_module();
    return hooks_come_first ? POOL_PROBLEM_NONE : POOL_PROBLEM_OWN_MALLOC;
}

void session_start(void) {
    // Starting a thread allocates, so the first call comes while there is only one.
    static bool has_started;
    if (has_started)
        return;
    has_started = true;

    hooks_malloc_start();
    hooks_new_start();
    hooks_process_start();
    const char *recorder = environment_recorder();
    struct pool *pool = recorder ? connect_to_recorder(recorder) : NULL;
    if (!pool)
        return;
    atomic_store(&pool->problem, join(pool));
    events_first_modules();
}

// Also covers kernels that cannot wipe on fork, and a fork from a signal handler that interrupted
// a hook: the rest of that record goes to the child's own memory.
static void leave_session_in_child(void) {
    if (!session.fork_state)
        return;
    size_t buffer_count = session.pool->settings.buffer_count;
    atomic_store(&session.fork_state->is_recording, false);
    os_blank_mapping(session.pool, pool_size_bytes(buffer_count));
}

static void note_fork_in_parent(void) {
    if (session_is_recording())
        atomic_store(&session.pool->has_forked, 1);
}

__attribute__((constructor)) static void on_load(void) {
    session_start();
    environment_restore();
    if (session.fork_state)
        pthread_atfork(NULL, note_fork_in_parent, leave_session_in_child);
}

// Recording goes on: other destructors, and libc itself, still free after this one.
__attribute__((destructor)) static void on_exit_begun(void) {
    if (session_is_own_process())
        atomic_store(&session.pool->has_begun_exit, 1);
}
