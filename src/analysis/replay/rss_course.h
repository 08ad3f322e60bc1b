// A process's resident memory over the run: as it was recorded, or as a replay predicts it.
#pragma once

#include "analysis/replay/script.h"

typedef ARRAY(struct measurement) measurement_array;

// It starts as zeros.
struct rss_course {
    uint64_t peak_bytes, final_bytes;
    u64_array step_bytes; // The most in each of the plan's steps.
    // The same two, going only by the moments of the readings, as a recording must.
    uint64_t highest_reading_bytes, last_reading_bytes;
};

void rss_course_free(struct rss_course *course);

// Moves all of it by a wrapped difference.
void rss_course_shift(struct rss_course *course, uint64_t change_bytes);

void rss_course_of_recording(struct rss_course *course, const struct replay_plan *plan);
// There is one measurement for each of the script's points.
void rss_course_of_replay(struct rss_course *course, const struct replay_plan *plan,
                          const struct script_facts *facts, const measurement_array *measurements);
