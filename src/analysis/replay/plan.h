// What every replay of a trace needs to know beforehand, from one pass over its calls.
#pragma once

#include "analysis/replay/allocators.h"
#include "analysis/replay/readings.h"
#include "analysis/replay/touches.h"

// Set `trace` and `step_count`; the rest starts as zeros.
struct replay_plan {
    const struct trace *trace;
    size_t step_count; // The run is measured at the end of each, and at each of the readings.

    const struct allocator *recorded; // NULL if it is none that is known.
    split_reading_array readings;
    struct touch_habits habits;
    u64_array calls_by_thread; // Births and deaths, by thread id.
    size_t thread_count;       // Of those that make a call.
    uint64_t call_count, most_live_blocks, most_live_bytes;
};

bool replay_plan_make(struct replay_plan *plan, struct error *err);
void replay_plan_free(struct replay_plan *plan);

// The step that a time lies in, and the last time of a step.
size_t replay_plan_step_of(const struct replay_plan *plan, uint64_t time_ns);
uint64_t replay_plan_step_end_ns(const struct replay_plan *plan, size_t step);
