// What `record` says at its end of all the run's processes.
#pragma once

#include "record/recorder.h"
#include "trace/read/trace.h"

// On stderr, those with the highest peaks.
void text_print_processes(const struct recorder_result *result);
// As warnings: what the run's traces lack, but for what the user has been told already.
void text_print_lacks_of_run(const struct recorder_result *result, const struct trace *first);
