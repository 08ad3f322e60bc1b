// The recording that this process takes part in, if any.
#pragma once

#include "runtime/cpu.h"
#include "runtime/os.h"
#include "wire/counter.h"
#include "wire/pool.h"

enum { TRACER_THREAD_SLOTS = 32768 };

// A forked child sees all of this as zeros, so it finds no thread and starts none.
struct tracer_fork_state {
    atomic_bool is_recording;
    struct thread *_Atomic thread_slots[TRACER_THREAD_SLOTS];
};

// Changes only while nothing is being recorded.
struct tracer {
    struct tracer_fork_state *fork_state; // NULL unless a recording has begun.
    struct pool *pool;
    size_t pool_bytes;

    const volatile char *can_skip_ordering; // libc's flag for "one thread", or a constant 0.
    uint32_t pid;
    bool record_free_stacks;
    bool use_shared_clock;
    atomic_bool records_malloc; // And mappings. Hooks read it first, so it is stored after `pool`.
    bool is_joined;             // `memtrace record` reads the rings, not a sender of our own.
    bool is_attached;           // And it came after the start.
    bool lacks_first_thread;    // The process was forked from another thread, and has its stack.
    _Atomic uint32_t recording_number; // Of this recording among the process's.
};

extern INTERNAL struct tracer tracer;

enum recording_kind {
    RECORDING_IS_NEW,
    RECORDING_IS_FORKED, // It goes on from the parent's, so the table of modules is up to date.
};

// The pool is a new one, or that of this process's last recording.
enum pool_problem tracer_prepare(struct pool *pool);
// Sends the modules, and whatever `send_first` does if it is not NULL, before any thread's events.
// Nothing may be changing the loader's list.
void tracer_begin(enum recording_kind kind, void (*send_first)(struct thread *thread));

// Has resident memory measured, and waits for that up to `wait_ns`.
void tracer_read_rss(uint64_t wait_ns);
// The same, for as long as a mark may wait.
void tracer_read_rss_for_mark(void);
// The process is about to end.
void tracer_read_last_rss(void);

// Waits for the recorder to take one. Returns 0, or an errno value.
int tracer_snapshot(void);
// The last thing before the process ends: tells its status, and takes any snapshot that is wanted.
void tracer_note_exit(int status);

// Returns its number.
uint64_t tracer_begin_frame(void);

// Block events are left out while it is paused.
void tracer_set_paused(bool is_paused);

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
