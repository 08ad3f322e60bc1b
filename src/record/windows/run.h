// What the threads of one run share.
#pragma once

#include "record/run_messages.h"
#include "record/trace_files.h"

#include <windows.h>

struct run {
    const struct recorder_request *request;
    struct recorder_result *result; // Under `mutex`.
    pthread_mutex_t mutex;
    struct run_messages messages;
    struct process_list processes;
    struct trace_files files;
    struct disk_budget budget; // For --keep.
    pid_t first_pid;
    HANDLE bell;             // Wakes the main thread.
    atomic_bool is_stopping; // The processes go on, and their traces end.
    atomic_bool skips_names;
};
