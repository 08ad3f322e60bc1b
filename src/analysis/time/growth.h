// Finds the sites whose live bytes keep growing through a run.
//
// It looks at 19 moments, from 5% of the way through the events to 95%, which leaves out start-up
// and clean-up. A site counts when it never shrinks from one moment to the next, and grows in each
// third of them. The first rule passes over what comes and goes, such as a level's assets; the
// second passes over a cache that fills and then stays. The moments are spread by events and not by
// time, so a program that is idle for long is judged by the times when it works.
#pragma once

#include "analysis/tree/tally.h"

// Adds each such site's growth between the first and the last of those moments.
bool growth_find(const struct trace *trace, const struct selection *selection, struct tally *tally,
                 struct error *err);
