// `check`: judges a run by the rules of its flags and budgets.
#pragma once

#include "analysis/compare/budget.h"
#include "analysis/compare/gate.h"
#include "engine/answer.h"

struct check_answer {
    struct gate gate; // Has the verdicts, which borrow the rest.
    const struct view *run;
    ARRAY(struct budget) budgets;
    rule_list rules;
    struct suppressions suppressions;
};

extern const struct query CHECK_QUERY;
