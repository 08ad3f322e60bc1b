// Judges a run by rules, one process at a time, and keeps the worst verdict on each rule. What
// cannot be judged fails.
//
// Give it the baseline's processes first, then the run's, and then finish it.
#pragma once

#include "analysis/compare/verdict.h"
#include "analysis/objects/snapshot/suppressions.h"

typedef ARRAY(struct verdict *) verdict_list;

// Set the fields above `verdicts`; the rest starts as zeros. They are borrowed.
struct gate {
    const rule_list *rules;
    const struct axes *axes;
    struct suppressions *suppressions;
    bool allows_incomplete;

    verdict_list verdicts;
    size_t failures;
    size_t killed_without_snapshot; // Processes whose leaks could not be judged for that reason.
    // What the run and the baseline lack that bears on a rule. The caller may add to them.
    lack_list run_lacks, baseline_lacks;
    verdict_list baselines; // The highest value for each rule on growth and each program.
};

bool gate_add_baseline(struct gate *gate, struct gate_process *process, struct error *err);
bool gate_add_process(struct gate *gate, struct gate_process *process, struct error *err);
// Whether the process must stay open, since a verdict is about it.
bool gate_uses(const struct gate *gate, const struct gate_process *process);

// Leaves a verdict for each rule, and then one for each of the two runs that is incomplete.
// `baseline` is NULL if there is none; each is its run's first process.
bool gate_finish(struct gate *gate, const struct gate_process *run,
                 const struct gate_process *baseline, struct error *err);
void gate_free(struct gate *gate);

static inline bool gate_is_complete(const struct gate *gate) {
    return gate->run_lacks.count == 0 && gate->baseline_lacks.count == 0;
}
