#include "runtime/tracer/tracer.h"

struct tracer tracer;

void tracer_stop(enum pool_problem problem) {
    atomic_store(&tracer.fork_state->is_recording, false);
    if (problem != POOL_PROBLEM_NONE)
        atomic_store(&tracer.pool->problem, problem);
}

bool tracer_is_own_process(void) {
    return tracer_is_recording() && os_process_id() == tracer.pid;
}

bool tracer_has_reader(void) {
    const struct pool_settings *settings = &tracer.pool->settings;
    return os_sees_recorder(settings) && !atomic_load(&settings->is_closed);
}

uint64_t tracer_begin_frame(void) {
    return atomic_fetch_add(&tracer.pool->frames, 1) + 1;
}
