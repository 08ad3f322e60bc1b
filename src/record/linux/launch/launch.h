// Starts the program with the runtime preloaded, and otherwise just as a shell would have.
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/types.h>

// What the recorder was started with, for the program to inherit.
struct inherited_signals {
    sigset_t mask;
    struct sigaction on_child;
};

struct launch {
    const char *path;
    char *const *arguments;
    const char *runtime_path;
    const char *recorder_address; // For POOL_ENVIRONMENT_NAME.
    const struct inherited_signals *signals;
    // Unless it is NULL, the new process waits for this before its exec, and ends if it fails.
    bool (*before_exec)(void *context, pid_t pid, struct error *err);
    void *context;
};

// The runtime's path as LD_PRELOAD can hold it. The caller frees it.
char *launch_find_runtime(struct error *err);

// The one that attaching loads.
char *launch_find_library(struct error *err);

// Call it before starting any thread. Returns -1, with errno set, when the program did not start:
// to ECANCELED if before_exec() has failed.
pid_t launch_program(const struct launch *launch, struct error *err);
