// Judges one process by one rule.
#pragma once

#include "analysis/compare/verdict.h"
#include "analysis/objects/snapshot/suppressions.h"

// All of it is borrowed.
struct judgement {
    const struct rule *rule;
    struct gate_process *process;
    const struct axes *axes;
    struct suppressions *suppressions;
    const struct verdict *before; // For growth: from judge_baseline(), or NULL for a new program.
    lack_list *bearing_lacks;     // Gets those of the process that bear on the rule.
};

// The caller destroys these. Each is NULL after an error; a rule that matches nothing is none.
struct verdict *judge_process(const struct judgement *judgement, struct error *err);
// For a rule on growth. `actual` is the value that a later run is compared with.
struct verdict *judge_baseline(const struct judgement *judgement, struct error *err);
