// Finds the call of the allocator that a crash happened in.
//
// A free is recorded before the allocator sees it. So if it never returned, it is its thread's last
// one, and the crash's stack goes on from its own.
#pragma once

#include "analysis/findings/clues.h"
#include "trace/read/trace.h"

// Sets `is_in_allocator`, and adds the clue of that call unless the crash has one.
bool failing_call_add_clue(struct crash *crash, const struct trace *trace, struct error *err);
