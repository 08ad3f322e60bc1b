// Where a pipeline's CPU time went, for the benchmarks.
#pragma once

#include "base/common.h"

struct stage_times {
    // In order, on the owner's thread. The first is all that it did beside the other stages.
    uint64_t copying_ns, spilling_ns, ordering_ns, tracking_ns;
    // On any thread.
    uint64_t pairing_ns, encoding_ns;
    uint64_t paired_slices, tracked_slices, spilled_bytes;
};

// Appends a line of JSON to the file that MEMTRACE_STAGE_TIMES names, if it is set.
void stage_times_report(const struct stage_times *times);
