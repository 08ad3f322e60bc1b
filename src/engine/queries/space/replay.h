// `replay`: the resident memory that the run would have had with other allocators.
#pragma once

#include "analysis/replay/rss_course.h"
#include "engine/answer.h"

struct allocator_result {
    struct allocator allocator;
    char *failure; // Why it has no figures, or NULL.
    char *setting; // What to put before the program's command, as a shell takes it. May be empty.
    struct rss_course course;
    uint64_t file_bytes; // The player's, at the end.
    uint64_t cpu_ns;
};

struct replay_answer {
    struct replay_plan plan;
    struct rss_course recorded; // Only if the plan has readings.
    uint64_t other_bytes;       // What was not malloc's at the highest reading.
    ARRAY(struct allocator_result) results;
    text_array not_installed;
    const struct allocator_result *as_recorded; // May be NULL.
    const struct allocator_result *best;        // NULL unless it saves enough to be worth trying.
};

extern const struct query REPLAY_QUERY;
