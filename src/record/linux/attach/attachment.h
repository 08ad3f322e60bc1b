// Gets the runtime into a running process, and its hooks out again.
#pragma once

#include "record/linux/attach/remote_call.h"
#include "record/linux/image/attachment_calls.h"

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
