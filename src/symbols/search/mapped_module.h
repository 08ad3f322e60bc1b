// Opens the file of a module that a running process has loaded. Its path may be gone by now, or
// lead somewhere else for us than it did for the process.
#pragma once

#include "base/common.h"

#include <sys/types.h>

struct mapped_module {
    pid_t pid;
    const char *path;     // As the process knows it.
    const char *build_id; // Lower-case hex; "" if it has none.
    uint64_t start_addr;  // 0 if it is not known, and then only the path is tried.
    uint64_t load_bias;
};

// A descriptor, or -1. It may be of another build, if that is all there is.
int mapped_module_open(const struct mapped_module *module);

// Whether it means something only while a process runs, as /proc/self/fd/3 does.
bool path_is_of_process(const char *path);
