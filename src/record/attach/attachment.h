// Gets the runtime into a running process, and its hooks out again.
#pragma once

#include "record/attach/remote_call.h"
#include "wire/pool.h"

// Set `threads.pid` and `library_path`; the rest starts as zeros. But for attachment_check(), one
// thread must make all calls, since it is the one that ptrace knows.
struct attachment {
    struct stopped_threads threads;
    const char *library_path;
    struct target target;
    struct remote_caller caller;
    int64_t remote_pool_fd;
};

// Says beforehand why it cannot work.
bool attachment_check(pid_t pid, struct error *err);

// Stops a thread, loads the runtime and has the process make the memory of a pool. Returns our
// descriptor of that, or -1.
int attachment_make_memory(struct attachment *attachment, struct error *err);
// Starts the recording, and lets the thread go.
bool attachment_join(struct attachment *attachment, const struct pool *pool, struct error *err);
// Once the pool is closed.
bool attachment_leave(struct attachment *attachment, struct error *err);

// At any point: lets the thread go.
void attachment_release(struct attachment *attachment);
