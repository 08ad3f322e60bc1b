// Finds objects by what a user remembers of them.
#pragma once

#include "analysis/objects/graph/analysis.h"

// "type=NAME" and "class=NAME" find the objects of one row of the totals. Any other text finds
// the objects with the text in their name, type, class or own text, or in the name of a root or a
// member that points to them, in any ASCII letter case. Text that starts with 0x, or is at least
// four hex digits, also finds addresses that hold those digits and the object that it points into.
// Those that retain most come first. The caller frees it.
u32_array graph_search(const struct graph_analysis *analysis, const char *text);
