// What `memtrace record` asks of the recorder, and what it gets back.
#pragma once

#include "ingest/rings/recording.h"
#include "record/hook_list.h"

// The statuses of `env` and `timeout`.
enum { RECORDER_FAILED = 125, RECORDER_CANNOT_RUN = 126, RECORDER_NOT_FOUND = 127 };

// What each process image's runtime is told.
struct pool_options {
    uint64_t ring_bytes;
    uint64_t max_wait_ns;
    bool record_free_stacks, skips_python_objects, keeps_python_frames;
    bool use_shared_clock;
    bool wants_snapshot_at_exit, wants_snapshot_at_peak, wants_snapshot_at_crash;
    bool takes_stack_numbers;
    bool follows_forks, is_paused;
    uint32_t image;
    const char *recorder_address, *runtime_path; // NULL unless memtrace has attached.
    uint64_t sample_bytes;
};

// Fills in a new pool, which is all zeros.
void pool_options_apply(const struct pool_options *options, struct pool *pool,
                        uint32_t buffer_count);

struct recorder_request {
    char *const *arguments;
    text_array programs;     // Patterns of those to record; none for all.
    pid_t pid;               // To attach to, in place of these...
    uint64_t duration_ns;    // ...and for this long, unless it is 0.
    const char *output_path; // NULL for a new file named after the program.
    const char *collector;   // Unless it is NULL, the traces are made there instead.
    hook_list hooks;
    struct pool_options pool;
    struct recording_options recording;
    // These may be called on any thread, but not on two at once. The first is called as soon as a
    // recording fails, while the program goes on.
    void (*on_failure)(const struct error *err);
    void (*on_warning)(const struct error *warning);
    // Says what the recorder is waiting for.
    void (*on_waiting)(const char *text);
    // Called now and then while the last names are found.
    void (*on_progress)(struct resolver_progress progress);
};

struct recorder_result {
    int status;       // For `memtrace record` to exit with.
    char *trace_path; // Of the first image; NULL unless that trace was finished.
    ARRAY(char *) other_paths;
    struct strings told_lacks; // Those of the first trace that the user has been told already.
    size_t traces_sent;        // To the collector.
    uint64_t keep_bytes;       // As asked for, or more if that could not hold the live blocks.
    bool has_failed;
    bool lacks_names; // The user cut that work short.
};

void recorder_result_free(struct recorder_result *result);
