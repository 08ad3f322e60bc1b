// The time of each operation of one span. A zeroed struct is ready, and reuses its memory.
#pragma once

#include "trace/read/contents.h"
#include "trace/read/table.h"

struct span_times {
    struct table table;
    size_t loaded_span; // 0, which has no operations, until the first load.
    const uint64_t *ns; // By position, less the span's first.
};

void span_times_free(struct span_times *times);
bool span_times_load(struct span_times *times, const struct trace *trace, size_t span,
                     struct error *err);
