// Verdicts in words, for a terminal and for a CI server alike. The caller frees each text.
#pragma once

#include "analysis/compare/verdict.h"

// The figures and the limit, or why there are none: "3.35 MiB at 0.02 s, over the limit of 3 MiB".
char *verdict_summary(const struct verdict *verdict);

// The order that shows the blocks behind it best.
static inline enum tree_order verdict_order(const struct verdict *verdict) {
    return rule_is_in_bytes(verdict->rule) ? ORDER_BY_BYTES : ORDER_BY_COUNT;
}
