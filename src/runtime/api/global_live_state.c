#include "runtime/api/global_live_state.h"

#include "runtime/os.h"
#include "runtime/send/state/live_state.h"
#include "runtime/tracer/control.h"
#include "runtime/tracer/tracer.h"

#include <string.h>

enum { LOCK_SPINS = 200, LOCK_NAP_NS = 20000, LOCK_PATIENCE_NS = 1000000000 };

static struct live_state state;
static _Atomic uintptr_t owner; // Its thread's pointer.
static bool is_held_for_fork;
static atomic_bool has_cut_name; // Which a later recording must say too.

// Fails for a signal handler that has interrupted the holder, and rather than wait for good. Only a
// later recording can miss what is then left out.
static bool lock(void) {
    uintptr_t self = cpu_thread_pointer();
    uint64_t waited_ns = 0;
    for (unsigned tries = 0;; tries++) {
        uintptr_t holder = 0;
        if (atomic_compare_exchange_strong(&owner, &holder, self))
            return true;
        if (holder == self || waited_ns > LOCK_PATIENCE_NS)
            return false;
        if (tries > LOCK_SPINS)
            waited_ns += os_sleep(LOCK_NAP_NS);
    }
}

void global_live_state_before_fork(void) {
    if (lock())
        is_held_for_fork = true;
}

void global_live_state_after_fork(bool is_child) {
    bool is_ours = is_held_for_fork && atomic_load(&owner) == cpu_thread_pointer();
    // Its holder is not in the child, and may have left it half changed.
    bool is_abandoned =
        is_child && atomic_load(&owner) && atomic_load(&owner) != cpu_thread_pointer();
    if (is_abandoned && !is_held_for_fork)
        memset(&state, 0, sizeof state);
    if (!is_ours && !is_abandoned)
        return;
    is_held_for_fork = false;
    atomic_store(&owner, 0);
}

static void warn_of_cut_name(struct thread *thread) {
    struct notice warning = notice_of_lack(
        LACK_CUT_NAME,
        "the name of a heap or a reserved range was cut at 8,191 bytes; give it a shorter one");
    notice_send(thread, NO_CALLER, &warning);
}

void global_live_state_change(struct caller caller, const struct notice *notice) {
    bool is_locked = lock();
    if (is_locked)
        live_state_apply(&state, notice);
    bool is_recording = tracer_is_recording();
    if (is_locked)
        atomic_store(&owner, 0);
    if (is_recording)
        notice_send(thread_current(), caller, notice);
    if (!text_is_cut(notice->texts[0]))
        return;
    atomic_store(&has_cut_name, true);
    if (is_recording)
        warn_of_cut_name(thread_current());
}

static void send_one(void *thread, const struct notice *notice) {
    notice_send(thread, NO_CALLER, notice);
}

static void send_all(struct thread *thread, uint64_t malloc_flags) {
    struct wire_heap malloc_heap = {.parent = WIRE_PARENT_NONE, .flags = malloc_flags};
    if (tracer.records_malloc)
        send_one(thread, &(struct notice){.kind = WIRE_HEAP_CREATE,
                                          .need = RECORD_REQUIRED,
                                          .fields = &malloc_heap});
    live_state_each(&state, send_one, thread);
    if (atomic_load(&has_cut_name))
        warn_of_cut_name(thread);
}

static void send_late(struct thread *thread) {
    send_all(thread, WIRE_HEAP_IS_OLDER);
}

// Only the loader has had blocks so far.
static void send_at_launch(struct thread *thread) {
    send_all(thread, WIRE_HEAP_IS_OLDER | WIRE_HEAP_IS_UNUSED);
}

static void begin(enum recording_kind kind, void (*send)(struct thread *thread)) {
    bool is_locked = lock();
    tracer_begin(kind, is_locked ? send : NULL);
    if (is_locked)
        atomic_store(&owner, 0);
}

void global_live_state_begin_recording(enum recording_kind kind) {
    begin(kind, send_late);
}

void global_live_state_begin_with_program(void) {
    begin(RECORDING_IS_NEW, send_at_launch);
}
