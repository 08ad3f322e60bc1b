// The table of a run's other processes, which `record` prints at its end.
#pragma once

#include "record/linux/recorder.h"

// On stderr, those with the highest peaks.
void text_print_processes(const struct recorder_result *result);
