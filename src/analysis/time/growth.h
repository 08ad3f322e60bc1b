// Finds the sites whose live bytes keep growing over a range of time, and those that only warm up.
// floors.h measures them, and trend.h judges each.
#pragma once

#include "analysis/tree/tally.h"
#include "trace/model/moment.h"

struct growth {
    struct moment from, to;
    struct tally lasting, warm_up;
    uint64_t bytes_per_hour; // Of the lasting growth.
};

// Over the whole run, and with no growth yet. Its range may then be changed.
bool growth_init(struct growth *growth, const struct trace *trace, unsigned keys,
                 struct error *err);
void growth_free(struct growth *growth);

// Growth is a site's. Along other keys, it is shared out as the site's surviving blocks are.
bool growth_find(struct growth *growth, const struct trace *trace,
                 const struct selection *selection, struct error *err);
