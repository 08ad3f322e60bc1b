// Finds the block behind each of a batch of findings, with one scan for all of them.
//
// The recorder notes only that a free made no sense. What kind of mistake it was depends on the
// blocks that were, or had been, at that address.
#pragma once

#include "analysis/findings/findings.h"

bool findings_explain(finding_array *findings, const struct trace *trace, struct error *err);
