// What a timeline shows beside its series: resident memory, marks and findings.
#pragma once

#include "analysis/time/timeline_steps.h"
#include "trace/read/trace.h"

// The timeline has its steps already.
bool timeline_add_notes(struct timeline *timeline, const struct trace *trace, struct error *err);
