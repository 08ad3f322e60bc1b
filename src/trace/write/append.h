// Adds names to a trace whose writer has gone. Nothing that can be read of it is changed.
#pragma once

#include "trace/read/trace.h"
#include "trace/write/output_file.h"

// Writes the symbols that the trace's catalog now has for these frames. `file` is the trace's own,
// which must be whole or cut. After a failure it is as it was.
bool trace_append_symbols(const struct trace *trace, const frame_id_array *frames,
                          struct output_file *file, struct error *err);
