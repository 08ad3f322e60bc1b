// Holds a process at its very end, with its memory and registers whole, so that an exit that passes
// no hook still gets its snapshot. That takes ptrace for the whole run, which slows signals and
// keeps debuggers out. So only a process with such an exit in its code is watched.
//
// One thread at a time may use a watch. A zeroed one watches nothing.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

struct stopped_threads;

typedef void exit_watch_job(void *context, struct stopped_threads *threads);

struct exit_watch {
    pid_t pid;
    bool is_needed, has_thread;
    LIST_ENTRY(exit_watch) link;
    pthread_t thread;
    pid_t tid;
    uint64_t not_before_ns; // After a stop for an exec.
    sem_t has_begun, has_orders;
    atomic_bool is_holding, must_stop, is_over;
    exit_watch_job *job; // NULL to let the process end.
    void *context;
};

// Looks at the code that the process has now, and starts if that calls for it.
void exit_watch_consider(struct exit_watch *watch, pid_t pid);
// The process goes on untraced, or ends if it was held.
void exit_watch_stop(struct exit_watch *watch);
// The same, from any thread, before an exec that is not followed: a traced process would not get
// the rights of a setuid program.
void exit_watch_before_exec(pid_t pid);
// After a stop, if it was needed before.
void exit_watch_resume(struct exit_watch *watch);

static inline bool exit_watch_is_holding(const struct exit_watch *watch) {
    return atomic_load(&watch->is_holding);
}

// If it is holding: runs the job on the thread that may use ptrace, and lets the process end.
bool exit_watch_finish(struct exit_watch *watch, exit_watch_job *job, void *context);
