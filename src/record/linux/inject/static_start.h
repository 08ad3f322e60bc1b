// Starts the runtime in a static program, before its first allocation.
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct static_start_request {
    pid_t pid;                // Traced by the calling thread, and stopped at the end of its exec.
    const char *runtime_path; // As we see it.
    const char *const *debug_directories;
};

// Leaves it stopped. Once it is detached it runs the runtime's start, and then goes on as before.
// A program that has a loader after all is left alone.
bool static_start_prepare(const struct static_start_request *request, struct error *err);
