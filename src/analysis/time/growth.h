// Finds the sites whose live bytes keep growing over a range of time, and those that only warm up.
// floors.h measures them, and trend.h judges each.
#pragma once

#include "analysis/select/moment.h"
#include "analysis/tree/tally.h"

struct growth {
    struct moment from, to;
    struct tally lasting, warm_up;
    struct amount nested;    // What `lasting` has twice: see nesting_grown_twice().
    uint64_t bytes_per_hour; // Of the lasting growth, with that counted once.
    // Unless NULL, these get the births of the blocks that make up the two tallies.
    struct map *lasting_births, *warm_up_births;
};

// Over the whole run, and with no growth yet.
bool growth_init(struct growth *growth, const struct trace *trace, unsigned keys,
                 struct error *err);
void growth_free(struct growth *growth);
// Naming the run's start or its end changes nothing.
bool growth_set_range(struct growth *growth, const struct trace *trace, struct moment_range range,
                      struct error *err);

// Growth is a site's. Along other keys, it is shared out as the site's surviving blocks are.
bool growth_find(struct growth *growth, const struct trace *trace,
                 const struct selection *selection, struct error *err);
