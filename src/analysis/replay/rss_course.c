#include "analysis/replay/rss_course.h"

void rss_course_free(struct rss_course *course) {
    array_free(&course->step_bytes);
}

static void shift(uint64_t *bytes, uint64_t change_bytes) {
    *bytes = is_negative(*bytes + change_bytes) ? 0 : *bytes + change_bytes;
}

void rss_course_shift(struct rss_course *course, uint64_t change_bytes) {
    shift(&course->peak_bytes, change_bytes);
    shift(&course->final_bytes, change_bytes);
    shift(&course->highest_reading_bytes, change_bytes);
    shift(&course->last_reading_bytes, change_bytes);
    array_each (bytes, &course->step_bytes)
        shift(bytes, change_bytes);
}

static void add_level(struct rss_course *course, size_t step, uint64_t bytes) {
    course->step_bytes.items[step] = max_u64(course->step_bytes.items[step], bytes);
    course->peak_bytes = max_u64(course->peak_bytes, bytes);
}

static void add_reading(struct rss_course *course, uint64_t bytes) {
    course->highest_reading_bytes = max_u64(course->highest_reading_bytes, bytes);
    course->last_reading_bytes = bytes;
}

void rss_course_of_recording(struct rss_course *course, const struct replay_plan *plan) {
    array_extend(&course->step_bytes, plan->step_count);
    size_t next = 0;
    for (size_t step = 0; step < plan->step_count; step++) {
        for (; next < plan->readings.count &&
               replay_plan_step_of(plan, plan->readings.items[next].time_ns) <= step;
             next++) {
            add_reading(course, plan->readings.items[next].bytes);
            add_level(course, step, course->last_reading_bytes);
        }
        // A step with no reading keeps the level of the last one.
        add_level(course, step, course->last_reading_bytes);
    }
    course->final_bytes = course->last_reading_bytes;
}

void rss_course_of_replay(struct rss_course *course, const struct replay_plan *plan,
                          const struct script_facts *facts, const measurement_array *measurements) {
    array_extend(&course->step_bytes, plan->step_count);
    size_t step = 0;
    for (size_t i = 0; i < facts->points.count; i++) {
        const struct measuring_point *point = &facts->points.items[i];
        const struct measurement *measured = &measurements->items[i];
        uint64_t other_bytes = point->reading
                                   ? point->reading->other_bytes
                                   : readings_other_bytes_at(&plan->readings, point->time_ns);
        add_level(course, step, measured->peak_bytes + other_bytes);
        course->final_bytes = measured->bytes + other_bytes;
        if (point->reading)
            add_reading(course, course->final_bytes);
        else
            step++;
    }
}
