// `resolve --embed-source`: stores source files in a trace, so that it can be sent on.
#pragma once

#include "base/error.h"
#include "engine/code_finder.h"
#include "engine/request/request.h"

struct embedding {
    size_t stored;  // Files of own code that the trace now holds.
    size_t missing; // Those that were not found.
};

// The request's first operand is the trace, and it says what own code is and where to find it.
bool embed_source(const struct request *request, struct embedding *done, struct error *err);
