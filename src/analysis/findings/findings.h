// Lists a trace's findings. Most come from the recorder's notes; those that need the blocks in
// order of address come from a replay (misplaced.h). Each is then given its block (explanation.h).
#pragma once

#include "analysis/findings/crash.h"
#include "analysis/findings/finding.h"
#include "analysis/select/filters.h"

struct findings {
    finding_array kept; // The first ones, in order.
    uint64_t total;
    uint64_t unjudged; // Frees of no live block that may have been right, and so are not findings.
    uint64_t survived; // Of the total: failed allocations that the program got over.
    // The failed allocation that ended the run, and then the crash, as far as it has them. They are
    // here whatever the filters and the limit.
    finding_array ending;
    struct crash *crash;
};

enum { FINDINGS_MOST_KEPT = 250000 };

// The filters on heap and thread apply to the call, those on functions to the call or its block,
// and the rest to the block. Call findings_free() whatever this returns.
bool findings_make(struct findings *findings, const struct trace *trace,
                   const struct filters *filters, uint64_t limit, struct error *err);
void findings_free(struct findings *findings);

// In place of findings_make(), for a sample: only `ending`.
bool findings_make_ending(struct findings *findings, const struct trace *trace, struct error *err);

// Measures the heap at each failed allocation. That takes a seek, so of more than a hundred that
// are kept, only the last ones get it.
bool findings_measure_shortages(struct findings *findings, const struct trace *trace,
                                struct error *err);
