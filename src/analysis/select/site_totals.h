// Answers from the per-site index, which need few blocks decoded or none.
// Each function adds to `by_site`, which has an entry for every site.
#pragma once

#include "trace/read/trace.h"

bool site_totals_live(const struct trace *trace, uint64_t position, struct amount *by_site,
                      struct error *err);

// Over the whole trace. `count_column` is CHANGE_MADE_COUNT, or its temporary or regrown twin.
bool site_totals_made(const struct trace *trace, enum site_change_column count_column,
                      struct amount *by_site, struct error *err);
