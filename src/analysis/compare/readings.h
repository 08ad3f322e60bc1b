// What a rule limits, measured in each of its periods with one pass over the trace.
#pragma once

#include "analysis/compare/periods.h"

struct reading {
    uint64_t value;
    uint64_t position, time_ns; // When it held.
};

// `readings` has one for each period, and starts as zeros.
bool readings_take(struct reading *readings, const struct trace *trace,
                   const struct filters *filters, enum rule_kind kind,
                   const struct periods *periods, struct error *err);

// Adds the blocks that make up one reading.
bool readings_explain(struct tally *tally, const struct trace *trace, const struct filters *filters,
                      enum rule_kind kind, const struct period *period, struct reading reading,
                      struct error *err);
