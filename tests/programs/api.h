// What the programs that use the API share.
#pragma once

#include "common.h"

#include <memtrace/memtrace.h>

// With RECORD_TO set, the program records itself there.
static inline void start_if_asked(void) {
    const char *path = getenv("RECORD_TO"), *flags = getenv("RECORD_FLAGS");
    if (path)
        CHECK(memtrace_start_file(path, flags ? (unsigned)atoi(flags) : 0) == 0);
}
