// Finds the block behind each of a batch of findings, with one scan for all of them.
//
// The recorder notes only that a free made no sense. What kind of mistake it was depends on the
// blocks that were, or had been, at that address.
//
// One scan takes every block that overlaps any of the addresses. Each is offered to the findings
// that it could explain: those that it was live at, and the next one at its address after its
// death. A finding keeps the best kind of explanation, and of that kind the youngest block.
#pragma once

#include "analysis/findings/finding.h"
#include "trace/read/trace.h"

bool findings_explain(finding_array *findings, const struct trace *trace, struct error *err);
