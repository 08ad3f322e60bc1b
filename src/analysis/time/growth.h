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

// A position at most `slack` events after that event, and not between a realloc's death and its
// birth. The end of a span is preferred, since the index then has each site's total.
bool growth_position_near(const struct trace *trace, uint64_t event, uint64_t slack,
                          uint64_t *position, struct error *err);
