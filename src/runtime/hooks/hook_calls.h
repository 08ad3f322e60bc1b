// How a hook records a call of an allocator whose functions may call each other.
#pragma once

#include "runtime/write/events.h"

// An allocator may build one function on another, whose hook then records the block. These two
// bracket the outer call so that the block is recorded once. They hold no lock, since the call may
// throw or run the program's code.
ALWAYS_INLINE struct thread *hooks_before_allocating(void) {
    struct thread *thread = thread_current();
    if (thread)
        thread->notes.last_allocated = 0;
    return thread;
}

ALWAYS_INLINE uintptr_t hooks_result(const void *block) {
    return block ? (uintptr_t)block : HOOK_HAS_FAILED;
}

ALWAYS_INLINE bool hooks_inner_call_recorded(const struct thread *thread, const void *block) {
    return thread && thread->notes.last_allocated == hooks_result(block);
}

// The rare cases of the next function.
bool hooks_follow_retry(struct hook_notes *notes, const void *block, size_t size);

// For an allocation made while `notes` expects operator new's: whether it is that one.
ALWAYS_INLINE bool hooks_is_for_operator(struct hook_notes *notes, const void *block, size_t size) {
    if (UNLIKELY(!block || notes->awaits_retry || size != notes->padded_size))
        return hooks_follow_retry(notes, block, size);
    notes->padded_size = 0;
    return true;
}

// These two bracket the call of an allocator's own operator new. Some, such as jemalloc's aligned
// ones, still call a function that is hooked, whose block then gets the operator's form.
ALWAYS_INLINE void hooks_before_operator(struct thread *thread, size_t size,
                                         struct call_options options) {
    if (thread && (!thread->notes.padded_size || thread->notes.asked_size != size)) {
        thread->notes.asked_size = thread->notes.padded_size = size;
        thread->notes.asked_options = options;
        // Its first attempt may fail unseen, and the note must outlast the new_handler's calls.
        thread->notes.awaits_retry = true;
    }
}

ALWAYS_INLINE void hooks_after_operator(struct thread *thread) {
    if (thread)
        thread->notes.padded_size = 0;
}

// With no block, memory has run out, unless the call asked for nothing or for an impossible
// alignment.
ALWAYS_INLINE void hooks_record_allocation(struct thread *thread, struct caller caller,
                                           const void *block, size_t size,
                                           struct call_options options) {
    if (LIKELY(thread)) {
        struct hook_notes *notes = &thread->notes;
        if (notes->padded_size && hooks_is_for_operator(notes, block, size)) {
            size = notes->asked_size;
            options = notes->asked_options;
        }
        notes->last_allocated = hooks_result(block);
    }
    if (UNLIKELY(!block) && (!size || options.alignment_bytes & (options.alignment_bytes - 1)))
        return;
    if (UNLIKELY(options.alignment_bytes))
        events_allocate_aligned(thread, caller, (uintptr_t)block, size, options);
    else
        events_allocate(thread, caller, (uintptr_t)block, size, options.form);
}

ALWAYS_INLINE void *hooks_after_allocating_with(const struct thread *before, struct caller caller,
                                                void *block, size_t size,
                                                struct call_options options) {
    if (!hooks_inner_call_recorded(before, block))
        hooks_record_allocation(thread_current(), caller, block, size, options);
    return block;
}

ALWAYS_INLINE void *hooks_after_allocating(const struct thread *before, struct caller caller,
                                           void *block, size_t size) {
    return hooks_after_allocating_with(before, caller, block, size, (struct call_options){0});
}

// Records the free before the outer call, and keeps an inner hook from recording it again.
ALWAYS_INLINE struct thread *hooks_before_freeing_with(struct caller caller, const void *block,
                                                       enum call_form form) {
    struct thread *thread = thread_current();
    if (!block || (thread && thread->notes.already_freed == (uintptr_t)block))
        return NULL;
    events_free(thread, caller, (uintptr_t)block, form);
    if (thread)
        thread->notes.already_freed = (uintptr_t)block;
    return thread;
}

ALWAYS_INLINE struct thread *hooks_before_freeing(struct caller caller, const void *block) {
    return hooks_before_freeing_with(caller, block, FORM_PLAIN);
}

ALWAYS_INLINE void hooks_after_freeing(struct thread *thread) {
    if (thread)
        thread->notes.already_freed = 0;
}
