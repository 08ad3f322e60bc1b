#include "runtime/events.h"

#include "runtime/unwinder_walk.h"

#include <string.h>

SLOW_PATH static void count_drop(void) {
    if (!session_is_recording())
        return;
    struct pool_drops *drops = &session.pool->drops;
    uint64_t stamp = session_stamp();
    if (atomic_load(&drops->count) == atomic_load(&drops->count_seen))
        atomic_store(&drops->first_stamp, stamp);
    atomic_store(&drops->last_stamp, stamp);
    atomic_fetch_add(&drops->count, 1);
}

// Publishes a record that pushes the walked frames from `outermost - 1` down to `innermost`.
ALWAYS_INLINE bool put_record(struct thread *thread, enum wire_kind kind, const uint64_t *fields,
                              size_t field_count, size_t keep, size_t outermost, size_t innermost) {
    size_t words = WIRE_HEADER_WORDS + field_count + (outermost - innermost);
    uint64_t *record = ring_writer_reserve(&thread->writer, words, RECORD_MAY_DROP);
    if (UNLIKELY(!record))
        return false;
    record[0] = wire_header(kind, words, keep);
    uint64_t *word = record + WIRE_HEADER_WORDS;
    for (size_t i = 0; i < field_count; i++)
        *word++ = fields[i];
    for (size_t i = outermost; i > innermost; i--)
        *word++ = thread->unwinder.walked[i - 1].return_addr;
    record[1] = session_stamp();
    ring_writer_publish(&thread->writer, word);
    return true;
}

// Sends the outer frames of a stack too long for one record. Returns how many are left, or 0.
SLOW_PATH static size_t put_outer_frames(struct thread *thread, size_t keep, size_t count) {
    for (; count > WIRE_MAX_PUSH; count -= WIRE_MAX_PUSH, keep += WIRE_MAX_PUSH)
        if (!put_record(thread, WIRE_STACK, NULL, 0, keep, count, count - WIRE_MAX_PUSH))
            return 0;
    return count;
}

ALWAYS_INLINE bool put_with_stack(struct thread *thread, struct caller caller, enum wire_kind kind,
                                  const uint64_t *fields, size_t field_count) {
    struct stack_change change = unwinder_walk(&thread->unwinder, caller);
    size_t left = change.count;
    bool is_sent = true;
    if (UNLIKELY(left > WIRE_MAX_PUSH)) {
        left = put_outer_frames(thread, change.keep, change.count);
        is_sent = left != 0;
    }
    is_sent = is_sent && put_record(thread, kind, fields, field_count,
                                    change.keep + (change.count - left), left, 0);
    change.is_reusable &= is_sent;
    unwinder_accept(&thread->unwinder, change);
    return is_sent;
}

ALWAYS_INLINE void put_event(struct thread *thread, struct caller caller, enum wire_kind kind,
                             const uint64_t *fields, size_t field_count) {
    struct thread *writing = LIKELY(thread) ? thread_enter(thread, caller.return_slot) : NULL;
    bool is_sent = false;
    if (LIKELY(writing)) {
        if (UNLIKELY(modules_is_in_loader(*caller.return_slot)))
            modules_update(&writing->writer);
        is_sent = kind == WIRE_FREE_BARE
                      ? put_record(writing, kind, fields, field_count, 0, 0, 0)
                      : put_with_stack(writing, caller, kind, fields, field_count);
        thread_leave(writing);
    }
    if (UNLIKELY(!is_sent) && kind != WIRE_REALLOCATE_BEGIN)
        count_drop();
}

void events_allocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size) {
    put_event(thread, caller, WIRE_ALLOCATE, (uint64_t[]){address, size}, 2);
}

void events_free(struct thread *thread, struct caller caller, uintptr_t address) {
    if (LIKELY(session.record_free_stacks))
        put_event(thread, caller, WIRE_FREE, (uint64_t[]){address}, 1);
    else
        put_event(thread, caller, WIRE_FREE_BARE, (uint64_t[]){address}, 1);
}

void events_reallocate_begin(struct thread *thread, struct caller caller, uintptr_t old_address) {
    put_event(thread, caller, WIRE_REALLOCATE_BEGIN, (uint64_t[]){old_address}, 1);
}

void events_reallocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size,
                       uintptr_t old_address) {
    put_event(thread, caller, WIRE_REALLOCATE, (uint64_t[]){address, size, old_address}, 3);
}

void events_thread_renamed(uint32_t tid, const char *name) {
    struct thread *thread = thread_current();
    if (!thread || !(thread = thread_enter(thread, CALLER().return_slot)))
        return;
    struct wire_thread_name fields = {.tid = tid};
    memcpy(fields.name, name, strnlen(name, sizeof fields.name - 1));
    ring_writer_put(&thread->writer, WIRE_THREAD_NAME, &fields, sizeof fields);
    thread_leave(thread);
}

void events_first_modules(void) {
    struct thread *thread = thread_current();
    if (!thread || !(thread = thread_enter(thread, CALLER().return_slot)))
        return;
    modules_start(&thread->writer);
    thread_leave(thread);
}
