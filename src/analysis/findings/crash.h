// Finds the crash that ended a run, with its clues.
#pragma once

#include "analysis/findings/clues.h"
#include "trace/read/trace.h"

// By a signal that a program brings on itself, or that it gets for using too much memory.
bool trace_ends_in_crash(const struct trace *trace);
// "SIGSEGV", for the signal of such a crash.
const char *crash_signal_name(uint64_t signal);

// For a trace that ends in one. Call crash_free() whatever this returns.
bool crash_find(struct crash *crash, const struct trace *trace, struct error *err);
void crash_free(struct crash *crash);
