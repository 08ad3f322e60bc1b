// The first moment at which the most bytes were live.
#pragma once

#include "trace/read/trace.h"

// Of the heaps listed by id, together; with NULL, of the total.
bool peak_find(const struct trace *trace, const bool *heaps, struct peak *peak, struct error *err);
