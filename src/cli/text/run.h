// The lines about a run that `info` and `report` both start with.
#pragma once

#include "trace/read/trace.h"

// The label that starts a line.
void text_print_field(const char *label);
void text_print_run(const struct trace *trace);

// What the trace lacks, as warnings. For a trace that was just written; an answer has its own.
void text_print_lacks(const struct trace *trace);
