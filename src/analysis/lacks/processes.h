// A trace's place in its run: which program it is of, and which other traces belong with it.
#pragma once

#include "trace/read/trace.h"

enum run_role trace_role(const struct trace *trace);

// A block born before this position came from the parent process. 0 unless it was forked.
uint64_t trace_forked_at(const struct trace *trace);

// The program's file name, without its directory. The caller frees it.
char *trace_program(const struct trace *trace);
// The same, as far as the name of the process's trace tells it.
char *other_process_program(const struct trace *first, const struct other_process *process);

// Where the process's trace lies: beside the first, under the name that it was given, or under the
// first's present name in case all were renamed. The caller frees it.
enum run_stem { STEM_AS_RECORDED, STEM_AS_NOW };
char *other_process_path(const struct trace *first, const struct other_process *process,
                         enum run_stem stem);

// See wrappers.h.
bool trace_is_of_wrapper(const struct trace *first);

// Whether a port recorded it, as in firmware. No option of `memtrace record` applies there.
bool trace_is_of_port(const struct trace *trace);
// Whether the program ran on Windows, where there are no snapshots.
bool trace_is_of_windows(const struct trace *trace);

// Whether the two were made by one `memtrace record`.
bool traces_are_of_one_run(const struct trace *first, const struct trace *other);

// The other process with the highest peak of its own, and a wrapper only if all are. May be NULL.
const struct other_process *largest_other_process(const struct trace *first);
