#include "runtime/api/registry.h"

#include "runtime/os.h"
#include "runtime/session.h"
#include "send/standing.h"

#include <string.h>

enum { LOCK_SPINS = 200, LOCK_NAP_NS = 20000 };

static struct standing registry;
static atomic_bool is_locked;

static void lock(void) {
    for (unsigned tries = 0; atomic_exchange(&is_locked, true); tries++)
        if (tries > LOCK_SPINS)
            os_sleep(LOCK_NAP_NS);
}

// Holding the lock across fork() could deadlock with an allocator's own fork handlers.
void registry_after_fork(void) {
    if (atomic_exchange(&is_locked, false))
        memset(&registry, 0, sizeof registry);
}

void registry_change(const struct notice *notice) {
    lock();
    standing_apply(&registry, &(struct standing_record){notice->kind,
                                                        notice->heap,
                                                        {notice->fields[0], notice->fields[1]},
                                                        notice->texts[0].start,
                                                        notice->texts[0].length});
    bool is_recording = session_is_recording();
    atomic_store(&is_locked, false);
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

void registry_begin_session(void) {
    lock();
    session_begin(send_all);
    atomic_store(&is_locked, false);
}
