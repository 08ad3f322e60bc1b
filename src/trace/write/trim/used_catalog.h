// A trace's catalog for a file that holds only some of its spans, unchanged.
//
// Those spans name sites, threads and scopes by the trace's ids, so each must keep its place. But a
// part is often made to be sent to someone, and should say nothing of the rest of the run. So the
// ones that the spans do not use are left blank. Frames and stacks, which name only code, all stay.
#pragma once

#include "trace/write/trim/part.h"

// `catalog` is a shallow copy of the one whose ids the runs have. It gets sites, threads and scopes
// of its own, and counts of the blank ones in its properties. Call used_catalog_free() in any case.
bool used_catalog_make(struct catalog *catalog, const struct span_run *runs, size_t run_count,
                       struct error *err);
void used_catalog_free(struct catalog *catalog);
