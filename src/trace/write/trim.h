// Writes a part of a trace as a trace of its own. Times stay as they were, and the blocks that are
// live where it starts keep their stacks and ages.
//
// The part is replayed into a builder, as a recording would be. That first inherits the live blocks
// and the notes still in force, so the new file has its own ids, index and checkpoints.
#pragma once

#include "trace/model/moment.h"
#include "trace/read/contents.h"
#include "trace/write/output_file.h"

bool trim_trace(const struct trace *trace, struct moment from, struct moment to,
                struct output_file *file, struct error *err);
