#include "runtime/events.h"

#include "runtime/sampling.h"
#include "runtime/unwind/unwinder_routes.h"

SLOW_PATH void events_count_drop(void) {
    if (!session_is_recording())
        return;
    struct pool_drops *drops = &session.pool->drops;
    uint64_t stamp = session_stamp();
    if (atomic_load(&drops->count) == atomic_load(&drops->count_seen))
        atomic_store(&drops->first_stamp, stamp);
    atomic_store(&drops->last_stamp, stamp);
    atomic_fetch_add(&drops->count, 1);
}

// `tag` is the header's kind and heap. Returns where the frames go, or NULL when there is no room.
ALWAYS_INLINE uint64_t *begin_record(struct thread *thread, uint64_t tag, const uint64_t *fields,
                                     size_t field_count, size_t keep, size_t frame_count) {
    size_t words = WIRE_HEADER_WORDS + field_count + frame_count;
    uint64_t *record = ring_writer_reserve(&thread->writer, words, RECORD_MAY_DROP);
    if (UNLIKELY(!record))
        return NULL;
    record[0] = tag | wire_header(0, words, keep);
    for (size_t i = 0; i < field_count; i++)
        record[WIRE_HEADER_WORDS + i] = fields[i];
    return record + WIRE_HEADER_WORDS + field_count;
}

ALWAYS_INLINE bool end_record(struct thread *thread, uint64_t *end, uint64_t stamp) {
    if (UNLIKELY(!end))
        return false;
    thread->writer.cursor[1] = stamp;
    ring_writer_publish(&thread->writer, end);
    return true;
}

// Sends a stack too long for one record ahead of its event.
SLOW_PATH static bool put_long_stack(struct thread *thread, struct stack_change change,
                                     uint64_t stamp) {
    unwinder_forget(&thread->unwinder);
    for (size_t left = change.count; left;) {
        size_t count = left < WIRE_MAX_PUSH ? left : WIRE_MAX_PUSH;
        uint64_t *word =
            begin_record(thread, WIRE_STACK, NULL, 0, change.keep + (change.count - left), count);
        while (word && count--)
            *word++ = frame_address(thread->unwinder.walked[--left].identity);
        if (!end_record(thread, word, stamp))
            return false;
    }
    unwinder_accept_any(&thread->unwinder, change);
    return true;
}

ALWAYS_INLINE bool put_after_walk(struct thread *thread, struct caller caller, struct route *route,
                                  uint64_t stamp, uint64_t tag, const uint64_t *fields,
                                  size_t field_count) {
    struct stack_change change = unwinder_walk(&thread->unwinder, caller);
    route_remember(&thread->unwinder, route, caller, change);
    if (UNLIKELY(change.count > WIRE_MAX_PUSH))
        return put_long_stack(thread, change, stamp) &&
               end_record(thread,
                          begin_record(thread, tag, fields, field_count,
                                       (size_t)change.keep + change.count, 0),
                          stamp);
    // If it is dropped, the previous stack stays the one that the recorder knows.
    uint64_t *frames = begin_record(thread, tag, fields, field_count, change.keep, change.count);
    return frames &&
           end_record(thread, unwinder_accept_into(&thread->unwinder, change, frames), stamp);
}

ALWAYS_INLINE bool put_with_stack(struct thread *thread, struct caller caller, uint64_t tag,
                                  const uint64_t *fields, size_t field_count) {
    struct unwinder *unwinder = &thread->unwinder;
    if (UNLIKELY(stack_bounds_have_moved(&unwinder->bounds)))
        unwinder_start(unwinder, false);
    struct route *route = route_predicted(unwinder, caller);
    // The route comes from memory while the clock is read, which takes about as long.
    PREFETCH(route);
    uint64_t stamp = session_stamp();
    struct stack_check *check = route_confirm(unwinder, route, caller);
    if (!check)
        return put_after_walk(thread, caller, route, stamp, tag, fields, field_count);
    uint64_t *frames = begin_record(thread, tag, fields, field_count,
                                    unwinder_known(unwinder, check)->depth, route->count);
    return frames && end_record(thread, route_take(unwinder, route, caller, check, frames), stamp);
}

SLOW_PATH static bool put_scope(struct thread *writing, uint64_t scope) {
    if (!end_record(writing, begin_record(writing, WIRE_SCOPE, &scope, 1, 0, 0), session_stamp()))
        return false;
    writing->sent_scope = scope;
    return true;
}

// The heap is 0 for malloc.
ALWAYS_INLINE void put_event(struct thread *thread, struct caller caller, enum wire_kind kind,
                             uint32_t heap, const uint64_t *fields, size_t field_count) {
    uint64_t tag = kind | (uint64_t)heap << WIRE_HEAP_SHIFT;
    bool has_scope = kind == WIRE_ALLOCATE || kind == WIRE_REALLOCATE;
    struct thread *writing = LIKELY(thread) ? thread_enter(thread, caller.return_slot) : NULL;
    bool is_sent = false;
    if (LIKELY(writing)) {
        if (kind == WIRE_FREE_BARE)
            is_sent = end_record(writing, begin_record(writing, tag, fields, field_count, 0, 0),
                                 session_stamp());
        else if (!has_scope || LIKELY(thread->scope == writing->sent_scope) ||
                 put_scope(writing, thread->scope))
            is_sent = put_with_stack(writing, caller, tag, fields, field_count);
        thread_leave(writing);
    }
    if (UNLIKELY(!is_sent) && kind != WIRE_REALLOCATE_BEGIN)
        events_count_drop();
}

SLOW_PATH void events_follow_loader(void) {
    struct thread *thread = thread_current();
    if (!thread || !(thread = thread_enter(thread, CALLER().return_slot)))
        return;
    modules_update(&thread->writer);
    thread_leave(thread);
}

// Returns whether the call is to be recorded.
ALWAYS_INLINE bool notice_malloc_call(struct caller caller) {
    if (UNLIKELY(modules_is_in_loader(cpu_plain_address(*caller.return_slot))))
        events_follow_loader();
    return LIKELY(atomic_load_explicit(&session.records_malloc, memory_order_acquire));
}

// Relaxed: a call that races with a pause may fall on either side of it.
ALWAYS_INLINE uint32_t thinning(void) {
    return atomic_load_explicit(&session.pool->thinning, memory_order_relaxed);
}

ALWAYS_INLINE void put_allocation(struct thread *thread, struct caller caller, uint32_t heap,
                                  uint64_t address, uint64_t size) {
    uint32_t reasons = thinning();
    if (LIKELY(!reasons) ||
        (reasons == POOL_IS_SAMPLED && sampling_takes_allocation(heap, address, size)))
        put_event(thread, caller, WIRE_ALLOCATE, heap, (uint64_t[]){address, size}, 2);
}

ALWAYS_INLINE void put_free(struct thread *thread, struct caller caller, uint32_t heap,
                            uint64_t address) {
    uint32_t reasons = thinning();
    if (UNLIKELY(reasons) && (!sampling_takes_free(heap, address) || reasons != POOL_IS_SAMPLED))
        return;
    if (LIKELY(session.record_free_stacks))
        put_event(thread, caller, WIRE_FREE, heap, &address, 1);
    else
        put_event(thread, caller, WIRE_FREE_BARE, heap, &address, 1);
}

void events_allocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size) {
    if (notice_malloc_call(caller))
        put_allocation(thread, caller, 0, address, size);
}

void events_free(struct thread *thread, struct caller caller, uintptr_t address) {
    if (notice_malloc_call(caller))
        put_free(thread, caller, 0, address);
}

// In a sample, a reallocation is a free and an allocation, since either may be left out.
void events_reallocate_begin(struct thread *thread, struct caller caller, uintptr_t old_address) {
    if (UNLIKELY(sampling.mean_bytes))
        events_free(thread, caller, old_address);
    else if (notice_malloc_call(caller) && LIKELY(!thinning()))
        put_event(thread, caller, WIRE_REALLOCATE_BEGIN, 0, (uint64_t[]){old_address}, 1);
}

void events_reallocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size,
                       uintptr_t old_address) {
    if (UNLIKELY(sampling.mean_bytes)) {
        if (*session.can_skip_ordering)
            events_free(thread, caller, old_address);
        events_allocate(thread, caller, address, size);
    } else if (notice_malloc_call(caller) && LIKELY(!thinning())) {
        put_event(thread, caller, WIRE_REALLOCATE, 0, (uint64_t[]){address, size, old_address}, 3);
    }
}

void events_heap_allocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size) {
    put_allocation(thread_current(), caller, heap, address, size);
}

void events_heap_free(struct caller caller, uint32_t heap, uint64_t address) {
    put_free(thread_current(), caller, heap, address);
}

void events_heap_reallocate_begin(struct caller caller, uint32_t heap, uint64_t old_address) {
    if (LIKELY(!thinning()))
        put_event(thread_current(), caller, WIRE_REALLOCATE_BEGIN, heap, &old_address, 1);
}

void events_heap_reallocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size,
                            uint64_t old_address) {
    if (LIKELY(!thinning())) {
        put_event(thread_current(), caller, WIRE_REALLOCATE, heap,
                  (uint64_t[]){address, size, old_address}, 3);
    } else if (address || !size) { // Otherwise it has failed.
        events_heap_free(caller, heap, old_address);
        events_heap_allocate(caller, heap, address, size);
    }
}

bool events_put_stack(struct thread *writing, struct caller caller) {
    return put_with_stack(writing, caller, WIRE_STACK, NULL, 0);
}
