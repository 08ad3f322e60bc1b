#include "runtime/sender/sender.h"

#include "runtime/api/registry.h"
#include "runtime/sender/crash_flush.h"
#include "runtime/sender/pump.h"
#include "runtime/variant.h"
#include "wire/system.h"

#include <errno.h>
#include <memtrace/memtrace.h>
#include <signal.h>

enum {
    KNOWN_FLAGS = MEMTRACE_WITHOUT_MALLOC | MEMTRACE_WITHOUT_FREE_STACKS |
                  MEMTRACE_WITHOUT_CRASH_FLUSH | MEMTRACE_DROP_WHEN_FULL
};
enum { NAP_NS = 10000000 };
static const uint64_t PATIENCE_NS = POOL_DEFAULT_WAIT_SECONDS * UINT64_C(1000000000);

// The process id, shifted left, and one of these. A forked child finds another's id, so it is idle.
enum phase { PHASE_IDLE, PHASE_CHANGING, PHASE_RUNNING, PHASE_BITS = 2 };
static _Atomic uint64_t state;

// Threads may be writing to the pool when a recording ends, so both stay for the next one.
static struct pump *pump;
static uint32_t pump_pid;
static pthread_t pump_thread;

static uint64_t state_of(enum phase phase) {
    return (uint64_t)os_process_id() << PHASE_BITS | phase;
}

bool sender_is_running(void) {
    return atomic_load(&state) && atomic_load(&state) == state_of(PHASE_RUNNING);
}

void sender_after_fork(void) {
    atomic_store(&state, 0);
    if (pump)
        pump_close_files(pump);
    pump = NULL;
}

static int make_pump(void) {
    if (pump && pump_pid == os_process_id())
        return 0;
    uint32_t buffer_count = pool_allowed_buffers(UINT64_MAX);
    struct pool *pool = os_map(pool_size_bytes(buffer_count));
    pump = pool ? os_map(sizeof *pump) : NULL;
    if (!pump)
        return ENOMEM;
    pump_pid = os_process_id();
    pool->settings.buffer_count = buffer_count;
    pool->settings.ring_buffer_limit = POOL_DEFAULT_RING_BYTES / POOL_BUFFER_BYTES;
    pool->settings.use_shared_clock = !stamp_clock_counters_agree();
    pump_init(pump, pool);
    return 0;
}

static void prepare_session(void *failure) {
    enum pool_problem problem = session_prepare(pump->pool);
    *(int *)failure = problem == POOL_PROBLEM_NONE        ? 0
                      : problem == POOL_PROBLEM_NO_MEMORY ? ENOMEM
                                                          : ENOTSUP;
}

static void *run_pump(void *unused) {
    (void)unused;
    if (!pump_run(pump))
        atomic_store(&state, state_of(PHASE_IDLE));
    return NULL;
}

// The program's signals must go to its own threads, and those of a failed write to nobody.
static int start_thread(void) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    int failure = variant_start_thread(&pump_thread, run_pump);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static void begin_session(void *unused) {
    (void)unused;
    registry_begin_session();
}

// Gives up when the pump has got nowhere for a long time, as on a dead network disk.
static int wait_for_flush(void) {
    int saved_errno = errno;
    uint32_t asked = atomic_fetch_add(&pump->flushes_asked, 1) + 1, done, progress = 0;
    system_ring(&pump->pool->samples.bell);
    uint64_t idle_ns = 0;
    while ((int32_t)((done = atomic_load(&pump->flushes_done)) - asked) < 0 &&
           idle_ns < PATIENCE_NS && !atomic_load(&pump->has_ended)) {
        system_wait(&pump->flushes_done, done, NAP_NS);
        idle_ns = progress == atomic_load(&pump->progress) ? idle_ns + NAP_NS : 0;
        progress = atomic_load(&pump->progress);
    }
    errno = saved_errno;
    return idle_ns < PATIENCE_NS ? atomic_load(&pump->failure) : ETIMEDOUT;
}

// With the outlet open.
static int start(unsigned flags) {
    struct pool_settings *settings = &pump->pool->settings;
    settings->record_free_stacks = !(flags & MEMTRACE_WITHOUT_FREE_STACKS);
    settings->max_wait_ns = flags & MEMTRACE_DROP_WHEN_FULL ? 0 : PATIENCE_NS;
    int failure;
    loader_with_fixed_list(prepare_session, &failure);
    if (failure)
        return failure;
    bool wants_malloc = !(flags & MEMTRACE_WITHOUT_MALLOC);
    session.records_malloc = variant_install_hooks(wants_malloc);
    failure = pump_begin(pump, wants_malloc && !session.records_malloc);
    if (failure || (failure = start_thread()))
        return failure;
    wait_for_flush(); // For the first sample, and so that the pump opens no file later.
    loader_with_fixed_list(begin_session, NULL);
    if (!(flags & MEMTRACE_WITHOUT_CRASH_FLUSH))
        crash_flush_install();
    return 0;
}

static bool is_joined(void) {
    return session.is_joined && session.pid == os_process_id();
}

int sender_start_file(const char *path, unsigned flags) {
    if (!path || flags & ~(unsigned)KNOWN_FLAGS)
        return EINVAL;
    if (VARIANT_IS_PRELOADED)
        variant_start();
    if (is_joined())
        return 0;
    uint64_t before = atomic_load(&state);
    if (before == state_of(PHASE_CHANGING) || before == state_of(PHASE_RUNNING) ||
        !atomic_compare_exchange_strong(&state, &before, state_of(PHASE_CHANGING)))
        return EBUSY;
    int saved_errno = errno;
    int failure = make_pump();
    if (!failure && !(failure = outlet_open_file(&pump->outlet, path)) && (failure = start(flags)))
        pump_close_files(pump);
    atomic_store(&state, state_of(failure ? PHASE_IDLE : PHASE_RUNNING));
    errno = saved_errno;
    return failure;
}

int sender_flush(void) {
    return sender_is_running() ? wait_for_flush() : 0;
}

void sender_flush_ending(enum wire_ending ending, int status) {
    if (!sender_is_running())
        return;
    atomic_store(&pump->ending, pump_ending(ending, status));
    wait_for_flush();
}

int sender_stop(enum wire_ending ending, int status) {
    if (!sender_is_running() ||
        !atomic_compare_exchange_strong(&state, &(uint64_t){state_of(PHASE_RUNNING)},
                                        state_of(PHASE_CHANGING)))
        return 0;
    int saved_errno = errno;
    session_sample_last();
    session_stop(POOL_PROBLEM_NONE);
    crash_flush_remove();
    atomic_store(&pump->ending, pump_ending(ending, status));
    atomic_store(&pump->is_stopping, true);
    int failure = wait_for_flush();

    if (atomic_load(&pump->has_ended)) {
        variant_join_thread(pump_thread);
        atomic_store(&state, state_of(PHASE_IDLE));
    }
    errno = saved_errno;
    return failure;
}

int sender_shutdown(void) {
    return sender_stop(WIRE_ENDING_SHUTDOWN, 0);
}
