// What one query leaves for the next in the same process: the open trace, and all that has been
// worked out about its names.
#pragma once

#include "analysis/tree/outline.h"
#include "trace/read/trace.h"

#include <sys/stat.h>

// A zeroed one is empty.
struct warmth {
    struct stat version;
    struct trace *trace;
    byte_array hiding; // That the names were worked out for.
    struct namer namer;
    struct outlines outlines;
};

void warmth_free(struct warmth *warmth);

// Keeps what still holds for the trace at `fd` and that hiding, and replaces the rest.
bool warmth_renew(struct warmth *warmth, int fd, const char *path, struct hiding hiding,
                  struct error *err);
