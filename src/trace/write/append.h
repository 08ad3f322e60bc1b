// Adds names or source files to a trace whose writer has gone. Nothing that can be read of it is
// changed.
#pragma once

#include "trace/model/code_file.h"
#include "trace/read/trace.h"
#include "trace/write/output_file.h"

// Writes the symbols that the trace's catalog now has for these frames. `file` is the trace's own,
// which must be whole or cut. After a failure it is as it was.
bool trace_append_symbols(const struct trace *trace, const frame_id_array *frames,
                          struct output_file *file, struct error *err);

struct named_code {
    const char *path; // As the trace's symbols have it.
    struct code_file code;
};

typedef ARRAY(struct named_code) named_code_array;

// Likewise.
bool trace_append_code(const struct trace *trace, const named_code_array *files,
                       struct output_file *file, struct error *err);
