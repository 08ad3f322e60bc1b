// The one place that works out what a trace lacks, and puts it into words.
#pragma once

#include "analysis/lacks/lacks.h"
#include "trace/read/trace.h"

// Adds all that bears on the aspects, and that the open trace tells by itself.
void lacks_of_trace(lack_list *lacks, const struct trace *trace, unsigned aspects);

// The rest is known only to a query that has done the work.

// For an answer that takes the snapshot to stand for the end of the run.
void lacks_of_final_snapshot(lack_list *lacks, const struct trace *trace,
                             const struct snapshot_entry *snapshot);
// `count` frees matched no block, and may have been mistakes or not.
void lacks_of_findings(lack_list *lacks, uint64_t count);
