#include "runtime/write/events.h"

#include "runtime/unwind/unwinder_walk.h"
#include "runtime/write/peak_watch.h"
#include "runtime/write/sampling.h"
#include "runtime/write/stack_writer.h"

SLOW_PATH void events_count_drop(void) {
    if (!tracer_is_recording())
        return;
    struct pool_drops *drops = &tracer.pool->drops;
    uint64_t stamp = tracer_stamp();
    if (atomic_load(&drops->count) == atomic_load(&drops->count_seen))
        atomic_store(&drops->first_stamp, stamp);
    atomic_store(&drops->last_stamp, stamp);
    atomic_fetch_add(&drops->count, 1);
}

// A record of the hot path, up to its stack. Its kind is a constant wherever this is inlined, so
// its layout is known to the compiler.
struct event {
    enum wire_kind kind;
    uint32_t heap; // 0 for malloc.
    enum call_form form;
    const void *fields; // The kind's struct.
};

ALWAYS_INLINE uint64_t header_of(struct event event) {
    size_t words = WIRE_HEADER_WORDS + (size_t)wire_layout_of(event.kind).field_words;
    return wire_header_on_heap(wire_header_in_form(wire_header(event.kind, words, 0), event.form),
                               event.heap);
}

// `stack_bits` are for the header. False when there is no room.
ALWAYS_INLINE bool put_without_frames(struct thread *thread, struct event event,
                                      uint64_t stack_bits, uint64_t stamp) {
    size_t words = WIRE_HEADER_WORDS + (size_t)wire_layout_of(event.kind).field_words;
    uint64_t *record = ring_writer_reserve(&thread->writer, words, RECORD_MAY_DROP);
    if (UNLIKELY(!record))
        return false;
    record[0] = header_of(event) | stack_bits;
    record[WIRE_STAMP_WORD] = stamp;
    memcpy(record + WIRE_HEADER_WORDS, event.fields, wire_field_bytes(event.kind));
    ring_writer_publish(&thread->writer, record + words);
    return true;
}

// The usual case is all here: a stack that was predicted, and still has its number.
ALWAYS_INLINE bool put_with_stack(struct thread *thread, struct caller caller, struct event event) {
    unwinder_prefetch_prediction(&thread->unwinder, caller);
    // Early, because reading the clock waits for all that came before. What follows it can run
    // beside the program's own next instructions.
    uint64_t stamp = tracer_stamp();
    struct route *route = unwinder_find_route(&thread->unwinder, caller);
    if (route && route->number_key == stack_writer_number_key(thread, route->hash) &&
        !atomic_load_explicit(&tracer.has_scripts, memory_order_relaxed))
        return put_without_frames(thread, event, wire_numbered_header(event.kind, route->number),
                                  stamp);
    struct stack_record record = {.header = header_of(event), .stamp = stamp};
    memcpy(record.fields, event.fields, wire_field_bytes(event.kind));
    return stack_writer_put_call(thread, caller, route, &record);
}

SLOW_PATH static bool put_scope(struct thread *writing, uint64_t scope) {
    struct event event = {.kind = WIRE_SCOPE, .fields = &(struct wire_scope){.token = scope}};
    if (!put_without_frames(writing, event, 0, tracer_stamp()))
        return false;
    writing->sent_scope = scope;
    return true;
}

ALWAYS_INLINE void put_event(struct thread *thread, struct caller caller, struct event event) {
    enum wire_kind kind = event.kind;
    bool has_scope =
        kind == WIRE_ALLOCATE || kind == WIRE_ALLOCATE_ALIGNED || kind == WIRE_REALLOCATE;
    struct thread *writing = LIKELY(thread) ? thread_enter(thread, caller.return_slot) : NULL;
    bool is_sent = false;
    if (LIKELY(writing)) {
        if (kind == WIRE_FREE_BARE)
            is_sent = put_without_frames(writing, event, 0, tracer_stamp());
        else if (!has_scope || LIKELY(thread->scope == writing->sent_scope) ||
                 put_scope(writing, thread->scope))
            is_sent = put_with_stack(writing, caller, event);
        thread_leave(writing);
    }
    if (UNLIKELY(!is_sent) && kind != WIRE_REALLOCATE_BEGIN)
        events_count_drop();
}

SLOW_PATH void events_follow_loader(void) {
    struct thread *thread = thread_current();
    struct thread *writing = thread ? thread_enter(thread, CALLER().return_slot) : NULL;
    if (!writing)
        return;
    modules_update(&writing->writer);
    thread_leave(writing);
}

// Returns whether the call is to be recorded.
ALWAYS_INLINE bool notice_malloc_call(struct caller caller) {
    if (UNLIKELY(modules_is_in_loader(cpu_plain_address(*caller.return_slot))))
        events_follow_loader();
    return LIKELY(atomic_load_explicit(&tracer.records_malloc, memory_order_acquire));
}

// Relaxed: a call that races with a pause may fall on either side of it.
ALWAYS_INLINE uint32_t skip_reasons(void) {
    return atomic_load_explicit(&tracer.pool->skip_reasons, memory_order_relaxed);
}

ALWAYS_INLINE bool takes_allocation(uint32_t heap, uint64_t address, uint64_t size) {
    uint32_t reasons = skip_reasons();
    bool has_failed = !heap && !address; // To a custom heap, 0 may be an offset.
    return LIKELY(!reasons) || (reasons == POOL_IS_SAMPLED &&
                                (has_failed || sampling_takes_allocation(heap, address, size)));
}

ALWAYS_INLINE void put_allocation(struct thread *thread, struct caller caller, uint32_t heap,
                                  uint64_t address, uint64_t size, enum call_form form) {
    if (takes_allocation(heap, address, size))
        put_event(
            thread, caller,
            (struct event){.kind = WIRE_ALLOCATE,
                           .heap = heap,
                           .form = form,
                           .fields = &(struct wire_range){.address = address, .size_bytes = size}});
    peak_watch_count(thread, size);
}

ALWAYS_INLINE void put_free(struct thread *thread, struct caller caller, uint32_t heap,
                            uint64_t address, enum call_form form) {
    uint32_t reasons = skip_reasons();
    if (UNLIKELY(reasons) && (!sampling_takes_free(heap, address) || reasons != POOL_IS_SAMPLED))
        return;
    peak_watch_before_free(address);
    struct wire_address fields = {.address = address};
    if (LIKELY(tracer.record_free_stacks))
        put_event(thread, caller,
                  (struct event){.kind = WIRE_FREE, .heap = heap, .form = form, .fields = &fields});
    else
        put_event(
            thread, caller,
            (struct event){.kind = WIRE_FREE_BARE, .heap = heap, .form = form, .fields = &fields});
}

ALWAYS_INLINE void put_reallocation_begin(struct thread *thread, struct caller caller,
                                          uint32_t heap, uint64_t old_address) {
    struct wire_address fields = {.address = old_address};
    put_event(thread, caller,
              (struct event){.kind = WIRE_REALLOCATE_BEGIN, .heap = heap, .fields = &fields});
}

ALWAYS_INLINE void put_reallocation(struct thread *thread, struct caller caller, uint32_t heap,
                                    uint64_t address, uint64_t size, uint64_t old_address) {
    struct wire_reallocate fields = {
        .address = address, .size_bytes = size, .old_address = old_address};
    put_event(thread, caller,
              (struct event){.kind = WIRE_REALLOCATE, .heap = heap, .fields = &fields});
    peak_watch_count(thread, size);
}

void events_allocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size,
                     enum call_form form) {
    if (notice_malloc_call(caller))
        put_allocation(thread, caller, 0, address, size, form);
}

void events_allocate_aligned(struct thread *thread, struct caller caller, uintptr_t address,
                             size_t size, struct call_options options) {
    struct wire_aligned fields = {
        .address = address, .size_bytes = size, .alignment_bytes = options.alignment_bytes};
    if (!notice_malloc_call(caller) || !takes_allocation(0, address, size))
        return;
    put_event(
        thread, caller,
        (struct event){.kind = WIRE_ALLOCATE_ALIGNED, .form = options.form, .fields = &fields});
    peak_watch_count(thread, size);
}

void events_free(struct thread *thread, struct caller caller, uintptr_t address,
                 enum call_form form) {
    if (notice_malloc_call(caller))
        put_free(thread, caller, 0, address, form);
}

// In a sample, a reallocation is a free and an allocation, since either may be left out.
void events_reallocate_begin(struct thread *thread, struct caller caller, uintptr_t old_address) {
    if (UNLIKELY(sampling.mean_bytes))
        events_free(thread, caller, old_address, FORM_PLAIN);
    else if (notice_malloc_call(caller) && LIKELY(!skip_reasons()))
        put_reallocation_begin(thread, caller, 0, old_address);
}

void events_reallocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size,
                       uintptr_t old_address) {
    if (UNLIKELY(sampling.mean_bytes)) {
        if (address && *tracer.can_skip_ordering)
            events_free(thread, caller, old_address, FORM_PLAIN);
        events_allocate(thread, caller, address, size, FORM_PLAIN);
    } else if (notice_malloc_call(caller) && LIKELY(!skip_reasons())) {
        put_reallocation(thread, caller, 0, address, size, old_address);
    }
}

void events_heap_allocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size) {
    put_allocation(thread_current(), caller, heap, address, size, FORM_PLAIN);
}

void events_heap_free(struct caller caller, uint32_t heap, uint64_t address) {
    put_free(thread_current(), caller, heap, address, FORM_PLAIN);
}

void events_heap_reallocate_begin(struct caller caller, uint32_t heap, uint64_t old_address) {
    if (LIKELY(!skip_reasons()))
        put_reallocation_begin(thread_current(), caller, heap, old_address);
}

void events_heap_reallocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size,
                            uint64_t old_address) {
    if (LIKELY(!skip_reasons())) {
        put_reallocation(thread_current(), caller, heap, address, size, old_address);
    } else if (address || !size) { // Otherwise it has failed.
        events_heap_free(caller, heap, old_address);
        events_heap_allocate(caller, heap, address, size);
    }
}
