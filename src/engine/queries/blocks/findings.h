// `findings`: double frees and other misuse of a heap.
#pragma once

#include "analysis/findings/findings.h"
#include "engine/answer.h"

// Its data is a struct findings, without the rows to skip.
extern const struct query FINDINGS_QUERY;
