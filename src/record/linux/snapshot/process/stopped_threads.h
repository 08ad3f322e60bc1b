// Holds all threads of another process still, with ptrace. Only the thread that stopped them may
// use or release them, and if it ends they run on. A zeroed set is empty.
#pragma once

#include "record/linux/snapshot/process/proc_threads.h"

#include <sys/types.h>
#include <sys/user.h>

enum thread_state { THREAD_GONE, THREAD_STOPPING, THREAD_STOPPED };

struct stopped_thread {
    pid_t tid;
    enum thread_state state;
    int signal_number; // One that it was about to get.
    bool is_settled;   // For the caller; false after each stop.
    struct user_regs_struct registers;
};

struct stopped_threads {
    pid_t pid;
    bool are_exiting; // They were stopped by their exit, and cannot run again.
    ARRAY(struct stopped_thread) all;
};

// Stops those that run, until none does. All that are listed afterwards are stopped.
bool stopped_threads_stop(struct stopped_threads *threads, struct error *err);
// Into an empty set, which stays empty if the thread has ended.
bool stopped_threads_stop_one(struct stopped_threads *threads, pid_t tid, struct error *err);
// It runs until the next stopped_threads_stop().
void stopped_thread_release(struct stopped_thread *thread);
void stopped_threads_free(struct stopped_threads *threads);

// For another thread of ours to call while that one is slow to return: an exec in the process
// waits for its other threads to be reaped, and meanwhile keeps ptrace waiting.
void stopped_threads_reap(pid_t pid);

static inline bool stopped_thread_is_in_system_call(const struct stopped_thread *thread) {
    return (long long)thread->registers.orig_rax >= 0;
}

// A stop makes some system calls fail with EINTR although no handler ran, which few programs
// expect. For a thread that ptrace has stopped in one: has it start again, unless a handler runs.
void stopped_thread_restart_call(pid_t tid);

// In a system call that was waiting, and that will start again.
bool stopped_thread_is_blocked(const struct stopped_thread *thread);
// It is not once it has been killed.
bool stopped_thread_is_alive(const struct stopped_thread *thread);

// Adds the words of its vector registers.
void stopped_thread_read_vectors(const struct stopped_thread *thread, u64_array *words);
