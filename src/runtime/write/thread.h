// Each thread's ring and previous stack.
//
// They are found by the thread pointer rather than kept in thread-local storage: a library with
// any makes glibc allocate a larger table for every thread, which would shift the program's heap.
// Nothing runs at thread exit either, since threads free memory after their last destructor.
// A new thread takes over the state of one that has ended.
#pragma once

#include "runtime/tracer/tracer.h"
#include "runtime/unwind/unwinder.h"
#include "runtime/write/ring_writer.h"

// What a call asked for, beside its size. Zeros for a plain malloc().
struct call_options {
    enum call_form form;
    size_t alignment_bytes;
};

// What the hooks of one allocation call tell each other, when one allocator function calls another.
struct hook_notes {
    uintptr_t last_allocated; // HOOK_HAS_FAILED after a failure.
    uintptr_t already_freed;
    uintptr_t reallocated; // During a realloc, for the record of a crash in it.
    size_t padded_size;    // operator new will ask malloc for this, where the program asked...
    size_t asked_size;     // ...for this.
    struct call_options asked_options;
    bool awaits_retry;                    // That request has failed once.
    uintptr_t deleted;                    // operator delete will pass this block to free...
    enum call_form deleted_form;          // ...and has this form.
    const volatile uintptr_t *outer_call; // On Windows: in the frame of a hook of the CRT.
};

enum { HOOK_HAS_FAILED = 1 };

struct thread {
    _Atomic uintptr_t pointer; // With the mark, the owner. Others read them to find their own.
    _Atomic uint32_t mark;
    // The return slot of the hook that is writing a record; a signal handler must go elsewhere.
    const uintptr_t *volatile busy_slot;
    struct hook_notes notes;
    uint64_t uncounted_bytes; // Allocated, and not yet taken from the peak's allowance.
    uint64_t scope;           // The token of the thread's scopes...
    uint64_t sent_scope;      // ...and the one that the reader of this ring knows.
    struct ring_writer writer;
    struct stack_numbers *numbers; // Made when the thread is busy, if the reader takes them.
    bool has_asked_for_numbers;
    uint64_t numbers_taken_back; // How often a stack has lost its number to another.
    _Atomic uint32_t tid;        // A new owner claims the state by changing this.
    uint64_t serial;
    uint32_t recording_number;   // Of the recording that it has introduced itself to.
    struct thread *for_handlers; // A second state for the same thread, made on demand.
    struct mixed_stack *mixed;   // Made when the process first has script frames.
    struct python_thread *python;
    struct unwinder unwinder;
};

struct thread *thread_find(void);
struct thread *thread_enter_nested(struct thread *thread, const uintptr_t *return_slot);
// After a fork, or for another pool.
void thread_forget_all(void);

ALWAYS_INLINE size_t thread_home_slot(uintptr_t pointer) {
    return (pointer * 0x9e3779b97f4a7c15u >> 40) % TRACER_THREAD_SLOTS;
}

// Relaxed loads do: only this thread stores its own pointer and mark, and a state that it takes
// over was last written by a thread that the kernel has seen end.
ALWAYS_INLINE bool thread_is_own(const struct thread *thread, uintptr_t pointer) {
    return thread && atomic_load_explicit(&thread->pointer, memory_order_relaxed) == pointer &&
           atomic_load_explicit(&thread->mark, memory_order_relaxed) == cpu_thread_mark(pointer);
}

// NULL when nothing is being recorded, or when there is no room for another thread.
ALWAYS_INLINE struct thread *thread_current(void) {
    if (!tracer_is_recording())
        return NULL;
    uintptr_t pointer = cpu_thread_pointer();
    struct thread *thread = atomic_load_explicit(
        &tracer.fork_state->thread_slots[thread_home_slot(pointer)], memory_order_acquire);
    return LIKELY(thread_is_own(thread, pointer)) ? thread : thread_find();
}

// Returns the state to write with until thread_leave(), or NULL.
ALWAYS_INLINE struct thread *thread_enter(struct thread *thread, const uintptr_t *return_slot) {
    if (UNLIKELY(thread->busy_slot))
        return thread_enter_nested(thread, return_slot);
    thread->busy_slot = return_slot;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

ALWAYS_INLINE void thread_leave(struct thread *thread) {
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy_slot = NULL;
}
