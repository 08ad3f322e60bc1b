// A timeline as data: its steps of time, and what it shows for each. timeline.h makes one.
#pragma once

#include "base/containers/array.h"

struct series {
    const char *name; // Lasts as long as the namer.
    uint64_t *bytes;  // One for each step.
    uint64_t peak;
    uint64_t level; // While it is being made: the bytes now, and how many steps have seen them.
    size_t steps_reached;
};

struct timeline_mark {
    const char *name; // Lasts as long as the trace.
    uint64_t time_ns, occurrence;
};

struct timeline {
    u64_array times_ns;          // When each step starts.
    ARRAY(struct series) series; // "total", then the others by their peaks.
    uint64_t end_ns;

    // Whatever the filters. None has more items than there are steps.
    u64_array resident; // Each step's largest RSS reading, or 0 before the first.
    ARRAY(struct timeline_mark) marks;
    u64_array findings_ns;
};

void timeline_free(struct timeline *timeline);

size_t timeline_step_at(const struct timeline *timeline, uint64_t time_ns);
