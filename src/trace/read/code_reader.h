// Reads the source files that `resolve --embed-source` has stored in a trace.
#pragma once

#include "trace/model/code_file.h"
#include "trace/read/contents.h"

// Gives the last whole copy of that path, or a missing file. The caller frees its text.
bool embedded_code_read(const struct trace *trace, const char *path, struct code_file *file,
                        struct error *err);
