// Opens the processes of a run one at a time, by the list in its first trace. A run may have
// thousands, so each has a cache of its own and is closed once it is no longer needed.
#pragma once

#include "analysis/compare/verdict.h"
#include "engine/answer.h"

struct run_process {
    struct gate_process subject;
    char *program;
    bool is_wrapper;
    struct trace_cache
        cache; // These two are unused for a run's first trace, which is the answer's.
    struct view view;
};

// The lacks of each are those that bear on `aspects`. The caller closes them.
struct run_process *run_process_of_first(const struct view *first, unsigned aspects);
// NULL if its trace is missing, unreadable or of another run, and `err` then says which.
struct run_process *run_process_open(const struct answer *answer, const struct trace *first,
                                     const struct other_process *listed, unsigned aspects,
                                     struct error *err);
// Accepts NULL.
void run_process_close(struct run_process *process);
