// The data of an answer of `check`.
#pragma once

#include "analysis/compare/budget.h"
#include "analysis/compare/gate.h"
#include "engine/queries/compare/run_processes.h"

struct checked_process {
    char *program, *path;
    uint64_t pid, peak_bytes;
    bool is_wrapper, is_judged;
};

struct check_answer {
    struct gate gate; // Has the verdicts, which borrow the rest.
    const struct view *run;
    ARRAY(struct checked_process) processes; // All of the run's.
    struct run_process *first, *baseline_first;
    ARRAY(struct run_process *) others; // Those that are still open.
    ARRAY(struct budget) budgets;
    rule_list rules;
    struct suppressions suppressions;
};
