// Runs a program and records it, from launch to finished trace. Whatever goes wrong on our side,
// the program runs to its own end.
//
// It takes over the process: it blocks signals, reaps children and closes all that it inherited but
// stderr.
#pragma once

#include "record/recording.h"

// The statuses of `env` and `timeout`.
enum { RECORDER_FAILED = 125, RECORDER_CANNOT_RUN = 126, RECORDER_NOT_FOUND = 127 };

struct recorder_request {
    char *const *arguments;
    const char *output_path; // NULL for a new file named after the program.
    const char *collector;   // Unless it is NULL, the trace is made there instead.
    struct pool_options pool;
    struct recording_options recording;
    // Called as soon as the recording fails, while the program goes on.
    void (*on_failure)(const struct error *err);
    void (*on_warning)(const struct error *warning);
    // Called now and then while the last names are found.
    void (*on_progress)(struct resolver_progress progress);
};

struct recorder_result {
    int status;          // For `memtrace record` to exit with.
    char *trace_path;    // NULL unless the trace was finished. The caller frees it.
    uint64_t keep_bytes; // As asked for, or more if that could not hold the live blocks.
    bool had_children;   // They were not recorded.
    bool was_sent;       // To the collector.
    bool lacks_names;    // The user cut that work short.
};

struct recorder_result recorder_run(const struct recorder_request *request);
