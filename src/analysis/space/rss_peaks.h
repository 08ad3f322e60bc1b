// The RSS readings that stand out, and what explains the one that is furthest above the live bytes.
#pragma once

#include "analysis/space/residency.h"

struct rss_point {
    bool is_taken;
    struct moment at;
    uint64_t bytes;      // Without the tracer's own.
    uint64_t live_bytes; // Then; or inside a span, the most that was live in that.
};

// A TIME, in which `peak` means the highest reading. Fails if the trace has no reading.
bool rss_moment(const struct trace *trace, const char *text, struct moment *moment,
                struct error *err);

// Adds the parts of the last reading at the moment but for the tracer's, each as if it were a heap.
bool rss_tally_parts(struct tally *tally, const struct trace *trace, struct namer *namer,
                     struct moment at, struct error *err);

struct rss_excess {
    struct rss_point reading;
    char *reason; // One sentence. NULL if RSS is never far above the live bytes.
    // The allocator's slack then, if it is so large that another allocator is worth a try, or 0.
    uint64_t large_slack_bytes;
};

bool rss_excess_find(struct rss_excess *excess, const struct trace *trace, struct namer *namer,
                     struct error *err);
