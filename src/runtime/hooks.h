// The functions that the runtime puts in front of the program's own.
#pragma once

#include "runtime/events.h"
#include "runtime/variant.h"

// These find the functions that the hooks pass calls on to. The first returns malloc's module.
const struct link_map *hooks_malloc_start(void);
void hooks_new_start(void);
void hooks_allocators_start(void);
void hooks_mapping_start(const struct link_map *allocator);
void hooks_process_start(void);
void hooks_exec_start(void);

static inline void hooks_memory_start(void) {
    hooks_mapping_start(hooks_malloc_start());
    hooks_new_start();
    hooks_allocators_start();
}

// Each file of hooks keeps those functions in a struct called `next`.
#define FIND_NEXT(name)                                                                            \
    (next.name = (__typeof__(next.name))variant_find_next(#name, HOOK(name)).address)
// For a hook that does without.
#define LIST_HOOK(name) variant_find_next(#name, HOOK(name))
// Libraries that start before the runtime call hooks before its constructor has run.
#define NEXT(name) (LIKELY(next.name) ? next.name : (variant_start(), next.name))

// Declares a hook and begins its definition.
#define DEFINE_HOOK(result, name, ...)                                                             \
    HOOK_LINKAGE result HOOK(name)(__VA_ARGS__);                                                   \
    result HOOK(name)(__VA_ARGS__)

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
