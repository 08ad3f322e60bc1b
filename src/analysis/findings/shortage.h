// What a trace says of an allocation that failed.
#pragma once

#include "analysis/findings/finding.h"
#include "trace/read/trace.h"

// Whether the run ended badly soon after the position. A program that gives up may first allocate a
// little, to say why.
bool shortage_ends_run(const struct trace *trace, uint64_t position, bool *does, struct error *err);

// Fills in the finding's shortage.
bool shortage_measure(struct finding *finding, const struct trace *trace, struct error *err);

enum heap_state { HEAP_STATE_UNKNOWN, HEAP_FULL, HEAP_FRAGMENTED, HEAP_HAD_ROOM };

// Only a heap with cores has a known one.
enum heap_state shortage_heap_state(const struct finding *finding);
