// Writes a part of a trace by replaying it into a builder, as a recording would be. That first
// inherits the live blocks and the notes still in force, so the new file has its own index and
// checkpoints.
#pragma once

#include "trace/write/output_file.h"
#include "trace/write/trim/part.h"

// For `is_verbatim`, see struct writer_source.
bool replay_part(const struct trace_part *part, bool is_verbatim, struct output_file *file,
                 struct error *err);
