// The recording that this process takes part in, if any.
#pragma once

#include "runtime/cpu.h"
#include "runtime/os.h"
#include "wire/counter.h"
#include "wire/pool.h"

enum { SESSION_THREAD_SLOTS = 32768 };

// A forked child sees all of this as zeros, so it finds no thread and starts none.
struct session_fork_state {
    atomic_bool is_recording;
    struct thread *_Atomic thread_slots[SESSION_THREAD_SLOTS];
};

// Changes only while nothing is being recorded.
struct session {
    struct session_fork_state *fork_state; // NULL unless a recording has begun.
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
    _Atomic uint32_t number;    // Of this recording among the process's.
};

extern INTERNAL struct session session;

enum session_kind {
    SESSION_IS_NEW,
    SESSION_IS_FORKED, // It goes on from the parent's, so the table of modules is up to date.
};

// The pool is a new one, or that of this process's last recording.
enum pool_problem session_prepare(struct pool *pool);
// Sends the modules, and whatever `send_first` does if it is not NULL, before any thread's events.
// Nothing may be changing the loader's list.
void session_begin(enum session_kind kind, void (*send_first)(struct thread *thread));

// Has resident memory measured, and waits for that up to `wait_ns`.
void session_sample(uint64_t wait_ns);
// The same, for as long as a mark may wait.
void session_sample_for_mark(void);
// The process is about to end.
void session_sample_last(void);

// Waits for the recorder to take one. Returns 0, or an errno value.
int session_snapshot(void);
// The last thing before the process ends: tells its status, and takes any snapshot that is wanted.
void session_note_exit(int status);

// Returns its number.
uint64_t session_begin_frame(void);

// Block events are left out while it is paused.
void session_set_paused(bool is_paused);

// The program carries on without hooks doing anything.
void session_stop(enum pool_problem problem);
// Recording, and not a vfork child, which shares our memory. Makes a system call.
bool session_is_own_process(void);
bool session_has_reader(void);

// Acquires session_begin()'s store, and with it all of `session`. Whoever sees `fork_state` itself
// too early finds only the zeros that it was mapped with.
ALWAYS_INLINE bool session_is_recording(void) {
    return session.fork_state &&
           atomic_load_explicit(&session.fork_state->is_recording, memory_order_acquire);
}

ALWAYS_INLINE uint64_t session_stamp(void) {
    if (LIKELY(*session.can_skip_ordering))
        return counter_read();
    if (LIKELY(!session.use_shared_clock))
        return counter_read_ordered();
    return pool_shared_stamp(session.pool, system_monotonic_ns());
}
