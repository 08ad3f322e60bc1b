// Finds the sites whose live bytes keep growing through a run.
//
// It looks at 19 moments, from 5% of the way through the events to 95%, which leaves out
// start-up and clean-up. A site counts when it never shrinks from one to the next, and grows in
// each third of them.
#pragma once

#include "analysis/tree/tally.h"

// Adds each such site's growth between the first and the last of those moments.
bool growth_find(const struct trace *trace, const struct selection *selection, struct tally *tally,
                 struct error *err);
