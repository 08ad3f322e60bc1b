// Has a stopped thread of another process call a function, and leaves it as it was.
//
// The call returns into a signal frame that holds the thread's registers. So if we die meanwhile,
// the thread finishes the call and goes back to its work by itself.
#pragma once

#include "record/linux/snapshot/process/stopped_threads.h"
#include "record/linux/snapshot/process/target.h"

// Stands for the copy of the call's text.
#define REMOTE_TEXT UINT64_C(0x7e777e777e777e77)

struct remote_call {
    uint64_t function;
    uint64_t arguments[3];
    const char *text;           // May be NULL.
    int64_t last_system_result; // Set by the call: that of its last system call.
};

struct remote_caller {
    const struct target *target;
    struct stopped_thread *thread;
    uint64_t signal_return_addr;
    uint64_t errno_addr; // 0 if it is not known.
};

bool remote_caller_prepare(struct remote_caller *caller, const struct target *target,
                           struct stopped_thread *thread, struct error *err);
bool remote_call_run(const struct remote_caller *caller, struct remote_call *call,
                     struct error *err);
