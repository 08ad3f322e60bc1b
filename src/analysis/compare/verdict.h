// The result of one rule on one process.
#pragma once

#include "analysis/compare/merger.h"
#include "analysis/compare/readings.h"
#include "analysis/lacks/lacks.h"

// A process of the run or of the baseline. All but the lacks is borrowed.
struct gate_process {
    const struct trace *trace;
    struct namer *namer;
    const char *program;
    const char *baseline_program; // The one that it is compared with.
    // Blocks born before this position came from its parent, and count there. 0 if none did.
    uint64_t inherited_until;
    bool is_one_of_several;
    lack_list lacks; // Judging adds those that only a rule brings to light.
};

struct verdict {
    const struct rule *rule;
    const struct gate_process *process;
    char *title;
    bool has_passed, is_unmatched;
    bool lacks_snapshot; // That is why it is unmatched.
    uint64_t limit;
    uint64_t actual;   // Of the worst period. For growth it wraps, and is read as signed.
    uint64_t baseline; // For growth.

    // Why it could not be judged, or what a verdict leaves out. NULL if there is nothing to say.
    struct error *problem, *warning;

    size_t period_count, failed_periods;
    struct period worst;
    uint64_t time_ns; // Of `actual`.

    // The blocks behind `actual`.
    struct namer *namer;
    const struct tally *tally;
    struct tally own_tally;
    struct merger merger; // Only for growth.
};

struct verdict *verdict_create(const struct rule *rule, const struct gate_process *process,
                               const struct axes *axes);
// Accepts NULL.
void verdict_destroy(struct verdict *verdict);

// Of two verdicts on one rule. One that matches nothing is never worse.
bool verdict_is_worse(const struct verdict *verdict, const struct verdict *other);
