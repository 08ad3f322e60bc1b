// The first moment at which the most bytes were live.
#pragma once

#include "analysis/select/selection.h"

// Of the heaps listed by id, together; with NULL, of the total.
bool peak_find(const struct trace *trace, const bool *heaps, struct peak *peak, struct error *err);

// `*peak` starts as the selection's live bytes at the start of the positions, and is raised to the
// first moment of their maximum.
bool peak_climb(const struct trace *trace, const struct selection *selection,
                struct interval positions, struct peak *peak, struct error *err);
