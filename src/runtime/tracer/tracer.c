#include "runtime/tracer.h"

#include "runtime/events.h"
#include "runtime/modules.h"
#include "runtime/notices.h"
#include "runtime/sampling.h"
#include "runtime/unwind/unwind_rules.h"

#include <errno.h>

enum { LAST_RSS_WAIT_NS = 500000000 };
// Counted in naps, since the time for which the recorder holds us still is not time spent waiting.
enum { SNAPSHOT_NAP_NS = 50000000, SNAPSHOT_NAPS = 200 };

struct tracer tracer;

static const char NEVER = 0;

void tracer_stop(enum pool_problem problem) {
    atomic_store(&tracer.fork_state->is_recording, false);
    if (problem != POOL_PROBLEM_NONE)
        atomic_store(&tracer.pool->problem, problem);
}

bool tracer_is_own_process(void) {
    return tracer_is_recording() && os_process_id() == tracer.pid;
}

enum pool_problem tracer_prepare(struct pool *pool) {
    enum pool_problem problem = os_prepare(tracer.pid != os_process_id());
    if (problem != POOL_PROBLEM_NONE)
        return problem;
    struct tracer_fork_state *fork_state = tracer.fork_state;
    if (!fork_state &&
        (!(fork_state = os_map_wiped_on_fork(sizeof *fork_state)) || !unwind_rules_start()))
        return POOL_PROBLEM_NO_MEMORY;
    tracer.fork_state = fork_state;
    if (tracer.pid != os_process_id() || tracer.pool != pool)
        thread_forget_all();
    sampling_start(pool->settings.sample_bytes, counter_read());
    tracer.pool = pool;
    tracer.pool_bytes = pool_size_bytes(pool->settings.buffer_count);
    tracer.pid = os_process_id();
    tracer.is_joined = tracer.is_attached = false;
    tracer.record_free_stacks = pool->settings.record_free_stacks;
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
    if (thread)
        (kind == RECORDING_IS_FORKED ? modules_send_again : modules_start)(&thread->writer);
    if (thread && send_first)
        send_first(thread);
    atomic_store(&tracer.fork_state->is_recording,
                 atomic_load(&tracer.pool->problem) == POOL_PROBLEM_NONE);
}

void tracer_read_rss(uint64_t wait_ns) {
    struct pool_rss *rss = &tracer.pool->rss;
    if (!wait_ns || !tracer.pool->settings.max_wait_ns || !tracer_has_reader())
        return;
    uint32_t asked = atomic_fetch_add(&rss->asked, 1) + 1;
    system_ring(&rss->bell);
    uint64_t deadline_ns = system_monotonic_ns() + wait_ns;
    for (uint32_t answered; (int32_t)((answered = atomic_load(&rss->answered)) - asked) < 0;) {
        uint64_t now_ns = system_monotonic_ns();
        if (now_ns >= deadline_ns) {
            atomic_store(&rss->worth_ns, 0); // Until the sampler is heard from again.
            break;
        }
        system_wait(&rss->answered, answered, deadline_ns - now_ns);
    }
}

void tracer_read_rss_for_mark(void) {
    tracer_read_rss(atomic_load(&tracer.pool->rss.worth_ns));
}

uint64_t tracer_begin_frame(void) {
    return atomic_fetch_add(&tracer.pool->frames, 1) + 1;
}

void tracer_read_last_rss(void) {
    tracer_read_rss(LAST_RSS_WAIT_NS);
}

int tracer_snapshot(void) {
    if (!tracer_is_own_process() || !tracer_has_reader())
        return ENOTSUP;
    struct pool_snapshots *snapshots = &tracer.pool->snapshots;
    uint32_t asked = atomic_fetch_add(&snapshots->asked, 1) + 1;
    if (!tracer.pool->settings.takes_snapshots)
        return ENOTSUP;
    int naps = 0;
    for (uint32_t answered; (int32_t)((answered = atomic_load(&snapshots->answered)) - asked) < 0 &&
                            naps < SNAPSHOT_NAPS;) {
        uint64_t before_ns = system_monotonic_ns();
        system_wait(&snapshots->answered, answered, SNAPSHOT_NAP_NS);
        naps = tracer_has_reader() ? naps + (system_monotonic_ns() - before_ns >= SNAPSHOT_NAP_NS)
                                   : SNAPSHOT_NAPS;
    }
    return naps == SNAPSHOT_NAPS ? ETIMEDOUT : atomic_load(&snapshots->has_failed) ? EIO : 0;
}

void tracer_note_exit(int status) {
    if (!tracer_is_own_process())
        return;
    atomic_store(&tracer.pool->exit_status, POOL_HAS_STATUS | ((unsigned)status & 0xff));
    if (tracer.pool->settings.wants_snapshot_at_exit) {
        atomic_store(&tracer.pool->snapshots.exiting_tid, os_thread_id());
        tracer_snapshot();
    }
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

bool tracer_has_reader(void) {
    const struct pool_settings *settings = &tracer.pool->settings;
    return os_sees_recorder(settings) && !atomic_load(&settings->is_closed);
}
