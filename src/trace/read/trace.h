// Opens and closes a trace. contents.h says what an open one holds.
#pragma once

#include "trace/read/contents.h"

enum trace_checking {
    TRACE_CHECK_AS_READ, // A query may then fail with ERROR_DAMAGED: open again, checking all.
    TRACE_CHECK_ALL,     // Reads the whole file, and keeps what comes before any damage.
};

struct trace *trace_open(const char *path, enum trace_checking checking, struct error *err);
// The trace becomes one more owner of the source.
struct trace *trace_open_source(struct source *source, enum trace_checking checking,
                                struct error *err);

void trace_close(struct trace *trace);
void trace_cleanup(struct trace **trace);
