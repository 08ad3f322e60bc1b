#include "runtime/api/registry.h"

#include "runtime/os.h"
#include "runtime/send/standing.h"
#include "runtime/session.h"

#include <string.h>

enum { LOCK_SPINS = 200, LOCK_NAP_NS = 20000, LOCK_PATIENCE_NS = 1000000000 };

static struct standing registry;
static _Atomic uintptr_t owner; // Its thread's pointer.
static bool is_held_for_fork;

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

void registry_before_fork(void) {
    if (lock())
        is_held_for_fork = true;
}

void registry_after_fork(bool is_child) {
    bool is_ours = is_held_for_fork && atomic_load(&owner) == cpu_thread_pointer();
    // Its holder is not in the child, and may have left it half changed.
    bool is_abandoned =
        is_child && atomic_load(&owner) && atomic_load(&owner) != cpu_thread_pointer();
    if (is_abandoned && !is_held_for_fork)
        memset(&registry, 0, sizeof registry);
    if (!is_ours && !is_abandoned)
        return;
    is_held_for_fork = false;
    atomic_store(&owner, 0);
}

void registry_change(const struct notice *notice) {
    bool is_locked = lock();
    if (is_locked)
        standing_apply(&registry, &(struct standing_record){notice->kind,
                                                            notice->heap,
                                                            {notice->fields[0], notice->fields[1]},
                                                            notice->texts[0].start,
                                                            notice->texts[0].length});
    bool is_recording = session_is_recording();
    if (is_locked)
        atomic_store(&owner, 0);
    if (is_recording)
        notice_send(thread_current(), notice);
}

static void send_one(void *thread, const struct standing_record *record) {
    notice_send(thread, &(struct notice){record->kind,
                                         RECORD_REQUIRED,
                                         record->heap,
                                         2,
                                         {record->fields[0], record->fields[1]},
                                         {{record->rest, record->rest_bytes}}});
}

static void send_all(struct thread *thread) {
    if (session.records_malloc)
        send_one(thread, &(struct standing_record){
                             WIRE_HEAP_CREATE, 0, {WIRE_PARENT_NONE, WIRE_HEAP_IS_OLDER}});
    standing_each(&registry, send_one, thread);
}

void registry_begin_session(enum session_kind kind) {
    bool is_locked = lock();
    session_begin(kind, is_locked ? send_all : NULL);
    if (is_locked)
        atomic_store(&owner, 0);
}
