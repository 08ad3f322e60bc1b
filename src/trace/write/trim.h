// Writes a part of a trace as a trace of its own. Times stay as they were, and the blocks that are
// live where it starts keep their stacks and ages.
#pragma once

#include "analysis/select/moment.h"
#include "trace/write/output_file.h"

bool trim_trace(const struct trace *trace, struct moment from, struct moment to,
                struct output_file *file, struct error *err);
