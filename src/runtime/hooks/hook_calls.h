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

ALWAYS_INLINE bool hooks_inner_call_recorded(const struct thread *thread, const void *block) {
    return thread && thread->notes.last_allocated == (uintptr_t)block;
}

// For an allocation made while `notes` expects operator new's: the size to record.
size_t hooks_size_without_padding(struct hook_notes *notes, const void *block, size_t size);

ALWAYS_INLINE void hooks_record_allocation(struct thread *thread, struct caller caller,
                                           const void *block, size_t size) {
    if (LIKELY(thread)) {
        struct hook_notes *notes = &thread->notes;
        if (UNLIKELY(notes->padded_size))
            size = hooks_size_without_padding(notes, block, size);
        notes->last_allocated = (uintptr_t)block;
    }
    if (LIKELY(block))
        events_allocate(thread, caller, (uintptr_t)block, size);
}

ALWAYS_INLINE void *hooks_after_allocating(const struct thread *before, struct caller caller,
                                           void *block, size_t size) {
    if (!block || !hooks_inner_call_recorded(before, block))
        hooks_record_allocation(thread_current(), caller, block, size);
    return block;
}

// Records the free before the outer call, and keeps an inner hook from recording it again.
ALWAYS_INLINE struct thread *hooks_before_freeing(struct caller caller, const void *block) {
    struct thread *thread = thread_current();
    if (!block || (thread && thread->notes.already_freed == (uintptr_t)block))
        return NULL;
    events_free(thread, caller, (uintptr_t)block);
    if (thread)
        thread->notes.already_freed = (uintptr_t)block;
    return thread;
}

ALWAYS_INLINE void hooks_after_freeing(struct thread *thread) {
    if (thread)
        thread->notes.already_freed = 0;
}
