#include "runtime/tracer/control.h"

#include "runtime/modules.h"
#include "runtime/unwind/unwind_rules.h"
#include "runtime/write/notices.h"
#include "runtime/write/sampling.h"

static const char NEVER = 0;

enum pool_problem tracer_prepare(struct pool_view *view) {
    struct pool *pool = view->pool;
    enum pool_problem problem = os_prepare(tracer.pid != os_process_id());
    if (problem != POOL_PROBLEM_NONE)
        return problem;
    struct tracer_fork_state *fork_state = tracer.fork_state;
    if (!fork_state) {
        fork_state = os_map_wiped_on_fork(sizeof *fork_state);
        if (!fork_state || !unwind_rules_start())
            return POOL_PROBLEM_NO_MEMORY;
    }
    tracer.fork_state = fork_state;
    if (tracer.pid != os_process_id() || tracer.view != view)
        thread_forget_all();
    if (!sampling_start(pool->settings.sample_bytes, counter_read()))
        return POOL_PROBLEM_NO_MEMORY;
    tracer.pool = pool;
    tracer.view = view;
    tracer.pid = os_process_id();
    tracer.is_joined = tracer.is_attached = false;
    tracer.record_free_stacks = pool->settings.record_free_stacks;
    tracer.watches_peak = pool->settings.wants_snapshot_at_peak;
    tracer.use_shared_clock = pool->settings.use_shared_clock;
    const char *is_alone = os_lone_thread_flag();
    tracer.can_skip_ordering = is_alone && !tracer.use_shared_clock ? is_alone : &NEVER;
    return POOL_PROBLEM_NONE;
}

void tracer_begin(enum recording_kind kind, void (*send_first)(struct thread *thread)) {
    // Each thread then takes the slow path once, and introduces itself.
    if (atomic_fetch_add(&tracer.recording_number, 1) && kind == RECORDING_IS_NEW)
        for (size_t slot = 0; slot < TRACER_THREAD_SLOTS; slot++)
            if (atomic_load(&tracer.fork_state->thread_slots[slot]))
                atomic_store(&tracer.fork_state->thread_slots[slot], NULL);
    struct thread *thread = thread_find();
    if (thread && kind == RECORDING_IS_FORKED)
        modules_send_again(&thread->writer);
    else if (thread)
        modules_start(&thread->writer);
    if (thread && send_first)
        send_first(thread);
    atomic_store(&tracer.fork_state->is_recording,
                 atomic_load(&tracer.pool->problem) == POOL_PROBLEM_NONE);
}

void tracer_set_paused(bool is_paused) {
    if (!tracer_is_recording() ||
        is_paused == (atomic_load(&tracer.pool->skip_reasons) & POOL_IS_PAUSED))
        return;
    if (!is_paused)
        pool_set_paused(tracer.pool, false);
    struct wire_pause pause = {.is_paused = is_paused};
    notice_send(thread_current(), NO_CALLER,
                &(struct notice){.kind = WIRE_PAUSE, .need = RECORD_REQUIRED, .fields = &pause});
    if (is_paused)
        pool_set_paused(tracer.pool, true);
}
