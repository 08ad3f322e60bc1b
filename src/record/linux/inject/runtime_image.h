// Does for the runtime what a dynamic loader would: maps its file into a traced process, and
// relocates it. The runtime is built to need no more (runtime/linux/libc).
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct runtime_image_request {
    const char *path;
    pid_t tid;
    uint64_t path_addr;        // Of a copy of the path in the process.
    uint64_t instruction_addr; // Of a `syscall` there.
    // The runtime imports `environ`. A program with no such symbol gets one that has this value.
    uint64_t environ_addr, first_environment_addr;
};

// Gives the address of its ELF entry point.
bool runtime_image_load(const struct runtime_image_request *request, uint64_t *entry_addr,
                        struct error *err);
