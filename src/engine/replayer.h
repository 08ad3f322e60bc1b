// How the engine has a replay run. That takes processes, so the shell lends it: see src/replay.
#pragma once

#include "analysis/replay/rss_course.h"

// It starts as zeros.
struct replay_run {
    bool is_missing;    // Its library is not installed.
    char *library_path; // As the loader found it; NULL for glibc.
    struct script_facts facts;
    measurement_array measurements;
};

struct replayer {
    bool may_load_paths; // Only the command line may name a library.
    // How much memory can be used without pressing on other processes.
    uint64_t (*available_bytes)(void);
    // Plays the plan's script in a new process, which is ended if it takes more than `most_bytes`.
    // The caller frees what is in `run`, whatever this returns.
    bool (*run)(const struct replay_plan *plan, const struct allocator *allocator,
                uint64_t most_bytes, struct replay_run *run, struct error *err);
};
