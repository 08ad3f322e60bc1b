// One process's trace in a file on this machine, from its first record to its last name.
#pragma once

#include "record/windows/program.h"
#include "record/windows/run.h"
#include "wire/control.h"

// Starts as zeros. Large, and touched only as far as needed.
struct process_trace {
    struct run *run;
    bool is_first;     // Of the run's traces.
    bool is_recording; // So `recording` has to be freed.
    bool is_in_budget; // It counts as one of the writers of the run's budget.
    char *suffix;      // Of its file's name, for `listed`.
    struct listed_process listed;
    struct output_file file;
    struct catalog catalog;
    struct recording recording;
};

// All of it is borrowed.
struct process_trace_start {
    struct run *run;
    const struct program *program;
    bool is_first;
    struct lineage lineage;
    const struct pool_view *view;
    struct stamp_clock *clock;
    struct rss_source rss;
};

// Call process_trace_free() whatever this returns.
bool process_trace_start(struct process_trace *trace, const struct process_trace_start *start,
                         struct error *err);
void process_trace_free(struct process_trace *trace);

// For `memtrace mark`, `pause` and `resume`.
struct control_handlers process_trace_handlers(struct process_trace *trace);

// Takes the last records, waits for the last names, and writes all that is known so far.
bool process_trace_end(struct process_trace *trace, enum ending ending, int status,
                       struct error *err);
// Then this completes the file, and adds it to the run's result. For the first trace, it waits
// until the run's list of processes is closed.
bool process_trace_finish(struct process_trace *trace, struct error *err);
