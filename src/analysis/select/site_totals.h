// Answers from the per-site index, which need few blocks decoded or none.
// Each function adds to `by_site`, which has an entry for every site.
#pragma once

#include "trace/read/trace.h"

bool site_totals_live(const struct trace *trace, uint64_t position, struct amount *by_site,
                      struct error *err);

// The totals at a span's end, kept for a caller that asks of one position after another. A zeroed
// one is ready.
struct site_totals_cache {
    struct amount *by_site;
    size_t span;
};

void site_totals_cache_free(struct site_totals_cache *cache);
// As site_totals_live(), but it sets `by_site`.
bool site_totals_live_cached(struct site_totals_cache *cache, const struct trace *trace,
                             uint64_t position, struct amount *by_site, struct error *err);

// Any of these may be NULL.
struct made_by_site {
    struct amount *all, *temporary, *regrown;
};

// Over the whole trace, in one pass.
bool site_totals_made(const struct trace *trace, struct made_by_site by_site, struct error *err);
