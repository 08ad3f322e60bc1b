// What a call that made no sense should be put down to, by looking at every block.
#pragma once

#include "analysis/findings/findings.h"
#include "support/history.h"

struct plain_finding {
    enum finding_kind kind;
    const struct plain_block *block; // Or NULL.
};

struct plain_finding plain_finding_explain(const struct history *history,
                                           const struct plain_note *note);
