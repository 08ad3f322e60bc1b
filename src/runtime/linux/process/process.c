#include "runtime/linux/process/process.h"

#include "runtime/api/global_live_state.h"
#include "runtime/api/sender.h"
#include "runtime/host.h"
#include "runtime/linux/hints.h"
#include "runtime/linux/modules/loader.h"
#include "runtime/linux/process/children.h"
#include "runtime/linux/process/connect.h"
#include "runtime/patch/patches.h"
#include "runtime/tracer/control.h"
#include "runtime/tracer/requests.h"
#include "runtime/tracer/tracer.h"
#include "runtime/write/pool_growth.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

// For the child. The global live state's lock lets one fork through at a time.
static struct {
    uint64_t number; // 0 if it is not followed.
    uint64_t scope, frames;
    uint32_t image, skip_reasons;
    bool is_from_first_thread;
} last_fork;

// A parent that forks faster than the recorder greets would bury it in waiting children.
static void wait_for_earlier_children(void) {
    enum { MOST_UNMET = 4, NAP_NS = 200000, PATIENCE_NS = 100000000 };
    for (uint64_t waited_ns = 0;
         waited_ns < PATIENCE_NS &&
         atomic_load(&tracer.pool->forks) > atomic_load(&tracer.pool->forks_met) + MOST_UNMET;)
        waited_ns += os_sleep(NAP_NS);
}

uint64_t process_before_fork(void) {
    global_live_state_before_fork();
    children_note_start();
    last_fork.number = 0;
    if (!tracer.is_joined && tracer_is_recording())
        notice_warning(
            LACK_UNRECORDED_PROCESS,
            "the program forked, and this recording does not follow its children; `memtrace record` does");
    struct thread *thread = tracer.is_joined ? thread_current() : NULL;
    if (!thread || !tracer_has_reader() || !tracer.pool->settings.follows_forks ||
        !children_can_follow())
        return 0;
    wait_for_earlier_children();
    last_fork.number = atomic_fetch_add(&tracer.pool->forks, 1) + 1;
    last_fork.scope = thread->scope;
    last_fork.frames = atomic_load(&tracer.pool->frames);
    last_fork.image = tracer.pool->settings.image;
    last_fork.skip_reasons = atomic_load(&tracer.pool->skip_reasons);
    last_fork.is_from_first_thread = os_thread_id() == tracer.pid;
    struct wire_fork fields = {.number = last_fork.number,
                               .has_other_threads = !*tracer.can_skip_ordering};
    notice_send(thread, NO_CALLER,
                &(struct notice){.kind = WIRE_FORK, .need = RECORD_REQUIRED, .fields = &fields});
    return last_fork.number;
}

static void note_fork(void) {
    process_before_fork();
}

// The pointer of the thread that is in such a call, or 0.
static _Atomic uintptr_t exiting_thread;

void process_set_exits_after_fork(bool exits) {
    atomic_store(&exiting_thread, exits ? cpu_thread_pointer() : 0);
    // This is the child, or else the fork has failed and the parent goes on after all.
    if (!exits && tracer_is_own_process()) {
        atomic_store(&tracer.pool->exit_status, 0);
        atomic_store(&tracer.pool->snapshots.exiting_tid, 0);
    }
}

void process_after_fork_in_parent(void) {
    global_live_state_after_fork(false);
    if (atomic_load(&exiting_thread) == cpu_thread_pointer() && tracer_is_own_process()) {
        tracer_read_last_rss();
        tracer_note_exit(0);
    }
}

static void rejoin(struct pool_view *view) {
    struct pool *pool = view->pool;
    tracer.lacks_first_thread |= !last_fork.is_from_first_thread;
    atomic_store(&pool->problem, tracer_prepare(view));
    if (atomic_load(&pool->problem) != POOL_PROBLEM_NONE)
        return;
    tracer.is_joined = true;
    atomic_store(&pool->frames, last_fork.frames);
    hints_after_fork(pool);
    // A child that only goes on to an exec is not worth a look at its peak.
    enum { FIRST_ALLOWANCE_BYTES = 64 << 10 };
    atomic_store(&pool->snapshots.peak_allowance_bytes, FIRST_ALLOWANCE_BYTES);
    global_live_state_begin_recording(RECORDING_IS_FORKED);
    if (atomic_load(&tracer.is_sandboxed))
        pool_growth_expect_sandbox();
    patches_after_fork();
    tracer_set_paused(last_fork.skip_reasons & POOL_IS_PAUSED);
    struct thread *thread = thread_current();
    if (thread)
        thread->scope = last_fork.scope;
}

// Blanking also covers kernels that cannot wipe on fork, and a fork from a signal handler that
// interrupted a hook: the rest of that record goes to the child's own memory.
void process_after_fork_in_child(void) {
    global_live_state_after_fork(true);
    sender_after_fork();
    if (!tracer.pool)
        return;
    atomic_store(&tracer.fork_state->is_recording, false);
    connect_blank_pool(tracer.view);
    struct pool_view *view =
        last_fork.number ? children_connect_after_fork(last_fork.image, last_fork.number) : NULL;
    if (view)
        rejoin(view);
}

__attribute__((constructor(101))) static void watch_process(void) {
    // musl keeps the handlers in a block, which is not the program's. Its loader starts us first.
    if (loader_is_musl())
        host_start();
    bool is_hidden = loader_is_musl() && atomic_exchange(&tracer.records_malloc, false);
    pthread_atfork(note_fork, process_after_fork_in_parent, process_after_fork_in_child);
    if (is_hidden)
        atomic_store(&tracer.records_malloc, true);
}

static void finish_recording(int status, void *unused) {
    (void)unused;
    if (sender_stop(ENDING_EXIT, status & 0xff) == ESTALE)
        host_complain("memtrace: the recording is lost",
                      "its file was deleted, and cannot be made again");
}

static void note_exit(int status, void *unused) {
    (void)unused;
    tracer_note_exit(status);
}

// Recording goes on: other destructors, and libc itself, still free after this one.
__attribute__((destructor(101))) static void on_exit_begun(void) {
    // A handler that is added this late runs after every module's destructors. musl takes none, and
    // does not tell the status, but it runs this destructor last.
    if (sender_is_running()) {
        if (on_exit(finish_recording, NULL) != 0)
            sender_shutdown();
    } else if (tracer_is_own_process()) {
        atomic_store(&tracer.pool->has_begun_exit, 1);
        tracer_read_last_rss();
        if (on_exit(note_exit, NULL) != 0) {
            atomic_store(&tracer.pool->exit_status, POOL_EXITS_WITH_UNTOLD_STATUS);
            tracer_take_exit_snapshot();
        }
    }
}

static void flush_at_quick_exit(void) {
    sender_flush_ending(ENDING_ABRUPT_EXIT, 0);
}

void process_watch_quick_exit(void) {
    static bool is_watching;
    is_watching = is_watching || at_quick_exit(flush_at_quick_exit) == 0;
}
