// The recording that this process takes part in, if any.
#pragma once

#include "runtime/cpu.h"
#include "runtime/os.h"
#include "wire/counter.h"
#include "wire/pool_view.h"

enum { TRACER_THREAD_SLOTS = 32768 };

// A forked child sees all of this as zeros, so it finds no thread and starts none.
struct tracer_fork_state {
    atomic_bool is_recording;
    struct thread *_Atomic thread_slots[TRACER_THREAD_SLOTS];
};

// Changes only while nothing is being recorded.
struct tracer {
    struct tracer_fork_state *fork_state; // NULL unless a recording has begun.
    struct pool_view *view;
    struct pool *pool; // The view's.

    const volatile char *can_skip_ordering; // libc's flag for "one thread", or a constant 0.
    uint32_t pid;
    bool record_free_stacks;
    bool use_shared_clock;
    bool watches_peak;          // For a snapshot near it.
    atomic_bool records_malloc; // And mappings. Hooks read it first, so it is stored after `pool`.
    atomic_bool has_scripts;    // Stacks may have script frames. Once set, it stays.
    bool is_joined;             // `memtrace record` reads the rings, not a sender of our own.
    bool is_attached;           // And it came after the start.
    bool lacks_first_thread;    // The process was forked from another thread, and has its stack.
    atomic_bool is_sandboxed;   // The program restricts its own system calls, or is about to.
    _Atomic uint32_t recording_number; // Of this recording among the process's.
    void (*after_attach)(void); // For an interpreter, whose next call of malloc() may never come.
};

extern INTERNAL struct tracer tracer;

// Returns its number.
uint64_t tracer_begin_frame(void);

// The program carries on without hooks doing anything.
void tracer_stop(enum pool_problem problem);
// Recording, and not a vfork child, which shares our memory. Makes a system call.
bool tracer_is_own_process(void);
bool tracer_has_reader(void);

// Acquires tracer_begin()'s store, and with it all of `tracer`. Whoever sees `fork_state` itself
// too early finds only the zeros that it was mapped with.
ALWAYS_INLINE bool tracer_is_recording(void) {
    return tracer.fork_state &&
           atomic_load_explicit(&tracer.fork_state->is_recording, memory_order_acquire);
}

ALWAYS_INLINE uint64_t tracer_stamp(void) {
    if (LIKELY(*tracer.can_skip_ordering))
        return counter_read();
    if (LIKELY(!tracer.use_shared_clock))
        return counter_read_ordered();
    return pool_shared_stamp(tracer.pool, system_monotonic_ns());
}
