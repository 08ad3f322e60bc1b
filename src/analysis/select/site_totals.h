// Answers from the per-site index, which need few blocks decoded or none.
// Each function adds to `by_site`, which has an entry for every site.
#pragma once

#include "trace/read/trace.h"

bool site_totals_live(const struct trace *trace, uint64_t position, struct amount *by_site,
                      struct error *err);

// Any of these may be NULL.
struct made_by_site {
    struct amount *all, *temporary, *regrown;
};

// Over the whole trace, in one pass.
bool site_totals_made(const struct trace *trace, struct made_by_site by_site, struct error *err);
