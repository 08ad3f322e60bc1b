#include "runtime/session.h"

#include "runtime/events.h"
#include "runtime/modules.h"
#include "runtime/notices.h"
#include "runtime/sampling.h"
#include "runtime/unwind/unwind_rules.h"

#include <errno.h>

enum { LAST_SAMPLE_WAIT_NS = 500000000 };
// Counted in naps, since the time for which the recorder holds us still is not time spent waiting.
enum { SNAPSHOT_NAP_NS = 50000000, SNAPSHOT_NAPS = 200 };

struct session session;

static const char NEVER = 0;

void session_stop(enum pool_problem problem) {
    atomic_store(&session.fork_state->is_recording, false);
    if (problem != POOL_PROBLEM_NONE)
        atomic_store(&session.pool->problem, problem);
}

bool session_is_own_process(void) {
    return session_is_recording() && os_process_id() == session.pid;
}

enum pool_problem session_prepare(struct pool *pool) {
    enum pool_problem problem = os_prepare(session.pid != os_process_id());
    if (problem != POOL_PROBLEM_NONE)
        return problem;
    struct session_fork_state *fork_state = session.fork_state;
    if (!fork_state &&
        (!(fork_state = os_map_wiped_on_fork(sizeof *fork_state)) || !unwind_rules_start()))
        return POOL_PROBLEM_NO_MEMORY;
    session.fork_state = fork_state;
    if (session.pid != os_process_id() || session.pool != pool)
        thread_forget_all();
    sampling_start(pool->settings.sample_bytes, counter_read());
    session.pool = pool;
    session.pool_bytes = pool_size_bytes(pool->settings.buffer_count);
    session.pid = os_process_id();
    session.is_joined = session.is_attached = false;
    session.record_free_stacks = pool->settings.record_free_stacks;
    session.use_shared_clock = pool->settings.use_shared_clock;
    const char *is_alone = os_lone_thread_flag();
    session.can_skip_ordering = is_alone && !session.use_shared_clock ? is_alone : &NEVER;
    return POOL_PROBLEM_NONE;
}

void session_begin(enum session_kind kind, void (*send_first)(struct thread *thread)) {
    // Each thread then takes the slow path once, and introduces itself.
    if (atomic_fetch_add(&session.number, 1) && kind == SESSION_IS_NEW)
        for (size_t slot = 0; slot < SESSION_THREAD_SLOTS; slot++)
            if (atomic_load(&session.fork_state->thread_slots[slot]))
                atomic_store(&session.fork_state->thread_slots[slot], NULL);
    struct thread *thread = thread_find();
    if (thread)
        (kind == SESSION_IS_FORKED ? modules_send_again : modules_start)(&thread->writer);
    if (thread && send_first)
        send_first(thread);
    atomic_store(&session.fork_state->is_recording,
                 atomic_load(&session.pool->problem) == POOL_PROBLEM_NONE);
}

void session_sample(uint64_t wait_ns) {
    struct pool_samples *samples = &session.pool->samples;
    if (!wait_ns || !session.pool->settings.max_wait_ns || !session_has_reader())
        return;
    uint32_t asked = atomic_fetch_add(&samples->asked, 1) + 1;
    system_ring(&samples->bell);
    uint64_t deadline_ns = system_monotonic_ns() + wait_ns;
    for (uint32_t answered; (int32_t)((answered = atomic_load(&samples->answered)) - asked) < 0;) {
        uint64_t now_ns = system_monotonic_ns();
        if (now_ns >= deadline_ns) {
            atomic_store(&samples->worth_ns, 0); // Until the sampler is heard from again.
            break;
        }
        system_wait(&samples->answered, answered, deadline_ns - now_ns);
    }
}

void session_sample_for_mark(void) {
    session_sample(atomic_load(&session.pool->samples.worth_ns));
}

uint64_t session_begin_frame(void) {
    return atomic_fetch_add(&session.pool->frames, 1) + 1;
}

void session_sample_last(void) {
    session_sample(LAST_SAMPLE_WAIT_NS);
}

int session_snapshot(void) {
    if (!session_is_own_process() || !session_has_reader())
        return ENOTSUP;
    struct pool_snapshots *snapshots = &session.pool->snapshots;
    uint32_t asked = atomic_fetch_add(&snapshots->asked, 1) + 1;
    if (!session.pool->settings.takes_snapshots)
        return ENOTSUP;
    int naps = 0;
    for (uint32_t answered; (int32_t)((answered = atomic_load(&snapshots->answered)) - asked) < 0 &&
                            naps < SNAPSHOT_NAPS;) {
        uint64_t before_ns = system_monotonic_ns();
        system_wait(&snapshots->answered, answered, SNAPSHOT_NAP_NS);
        naps = session_has_reader() ? naps + (system_monotonic_ns() - before_ns >= SNAPSHOT_NAP_NS)
                                    : SNAPSHOT_NAPS;
    }
    return naps == SNAPSHOT_NAPS ? ETIMEDOUT : atomic_load(&snapshots->has_failed) ? EIO : 0;
}

void session_note_exit(int status) {
    if (!session_is_own_process())
        return;
    atomic_store(&session.pool->exit_status, POOL_HAS_STATUS | ((unsigned)status & 0xff));
    if (session.pool->settings.wants_snapshot_at_exit) {
        atomic_store(&session.pool->snapshots.exiting_tid, os_thread_id());
        session_snapshot();
    }
}

void session_set_paused(bool is_paused) {
    if (!session_is_recording() ||
        is_paused == (atomic_load(&session.pool->thinning) & POOL_IS_PAUSED))
        return;
    if (!is_paused)
        pool_set_paused(session.pool, false);
    notice_send(thread_current(),
                &(struct notice){WIRE_PAUSE, RECORD_REQUIRED, .field_count = 1, {is_paused}});
    if (is_paused)
        pool_set_paused(session.pool, true);
}

bool session_has_reader(void) {
    const struct pool_settings *settings = &session.pool->settings;
    return os_sees_recorder(settings) && !atomic_load(&settings->is_closed);
}
