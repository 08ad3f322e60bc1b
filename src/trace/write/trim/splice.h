// Writes a trace out of runs of whole spans that follow each other and have the same ids.
//
// A span's tables need no other span to be decoded, and positions and times stay as they were, so
// nearly every chunk is copied as it is, with only its span's number changed. These are not:
// - the index's rows and the notes, which name spans and heaps by the new file's numbers;
// - the deaths and site changes of a span where a block from before the new file's start dies as a
//   temporary, since such a block is not temporary there;
// - a checkpoint that was begun or completed outside its run, which is left out.
#pragma once

#include "trace/write/output_file.h"
#include "trace/write/trim/part.h"

// The first run starts with its trace's first span. All have the ids of the part's trace.
bool splice_write(const struct trace_part *part, const struct span_run *runs, size_t run_count,
                  struct output_file *file, struct error *err);
