#include "runtime/api/sender.h"

#include "runtime/api/global_live_state.h"
#include "runtime/host.h"
#include "runtime/send/pump.h"
#include "runtime/tracer/control.h"
#include "runtime/tracer/requests.h"

#include <errno.h>
#include <memtrace/memtrace.h>
#include <string.h>

enum {
    KNOWN_FLAGS = MEMTRACE_WITHOUT_MALLOC | MEMTRACE_WITHOUT_FREE_STACKS |
                  MEMTRACE_WITHOUT_CRASH_FLUSH | MEMTRACE_DROP_WHEN_FULL | MEMTRACE_KEEP_TRYING
};
enum { NAP_NS = 10000000, FINISH_PATIENCE_NS = 500000000, FIRST_TRY_NS = 200000000 };

static const uint64_t PATIENCE_NS = POOL_DEFAULT_WAIT_SECONDS * UINT64_C(1000000000);

// The process id, shifted left, and one of these. A forked child finds another's id, so it is idle.
enum phase { PHASE_IDLE, PHASE_CHANGING, PHASE_RUNNING, PHASE_BITS = 2 };
static _Atomic uint64_t state;

// Threads may be writing to the pool when a recording ends, so both stay for the next one.
static struct pump *pump;
static struct pool_view *pump_view;
static uint32_t pump_pid;

static uint64_t state_of(enum phase phase) {
    return (uint64_t)os_process_id() << PHASE_BITS | phase;
}

bool sender_is_running(void) {
    return atomic_load(&state) && atomic_load(&state) == state_of(PHASE_RUNNING) &&
           host_thread_lives();
}

void sender_after_fork(void) {
    atomic_store(&state, 0);
    if (pump)
        pump_close_files(pump);
    pump = NULL;
}

static int restore_caller(struct caller_state saved, int result) {
    host_restore_caller(saved);
    return result;
}

static void stop_recording(void) {
    tracer_stop(POOL_PROBLEM_NONE);
}

static int make_pump(void) {
    if (pump && pump_pid == os_process_id())
        return 0;
    struct pool_view *view = system_map(sizeof *view);
    bool has_pool = view && pool_view_create(view, pool_allowed_buffers(UINT64_MAX));
    pump = has_pool ? system_map(sizeof *pump) : NULL;
    if (!pump)
        return ENOMEM;
    struct pool *pool = view->pool;
    pump_view = view;
    pump_pid = os_process_id();
    pool->settings.buffer_count = view->buffer_count;
    pool->settings.ring_buffer_limit = POOL_DEFAULT_RING_BYTES / POOL_BUFFER_BYTES;
    pool->settings.use_shared_clock = !system_counters_agree();
    pump_init(pump, view);
    process_monitor_set_inside(&pump->monitor);
    pump->on_stop = stop_recording;
    pump->finish_patience_ns = FINISH_PATIENCE_NS;
    return 0;
}

static void prepare_recording(void *failure) {
    enum pool_problem problem = tracer_prepare(pump_view);
    if (problem == POOL_PROBLEM_NONE)
        *(int *)failure = 0;
    else
        *(int *)failure = problem == POOL_PROBLEM_NO_MEMORY ? ENOMEM : ENOTSUP;
}

static void run_pump(void) {
    if (!pump_run(pump))
        atomic_store(&state, state_of(PHASE_IDLE));
}

static void begin_recording(void *unused) {
    (void)unused;
    global_live_state_begin_recording(RECORDING_IS_NEW);
}

// Gives up when the pump has got nowhere for a long time, as on a dead network disk.
static int wait_for_flush(void) {
    uint32_t asked = atomic_fetch_add(&pump->flushes_asked, 1) + 1, done, progress = 0;
    system_ring(&pump->pool->rss.bell);
    uint64_t idle_ns = 0;
    while ((int32_t)((done = atomic_load(&pump->flushes_done)) - asked) < 0 &&
           idle_ns < PATIENCE_NS && !atomic_load(&pump->has_ended)) {
        system_wait(&pump->flushes_done, done, NAP_NS);
        idle_ns = progress == atomic_load(&pump->delivery.progress) ? idle_ns + NAP_NS : 0;
        progress = atomic_load(&pump->delivery.progress);
    }
    return idle_ns < PATIENCE_NS ? atomic_load(&pump->flush_failure) : ETIMEDOUT;
}

static int begin_delivery(const void *warning) {
    char arguments[WIRE_MAX_PATH];
    delivery_begin(&pump->delivery,
                   (struct wire_run){.started_unix_ns = system_unix_ns(),
                                     .pid = tracer.pid,
                                     .pointer_bytes = sizeof(void *)},
                   arguments, host_read_arguments(arguments, sizeof arguments), warning);
    return atomic_load(&pump->delivery.failure);
}

static int begin_pump(const char *warning) {
    struct pool *pool = pump->pool;
    pump->reader.events_lost = atomic_load(&pool->drops.count);
    atomic_store(&pool->drops.count_seen, pump->reader.events_lost);
    atomic_store(&pool->frames, 0);
    atomic_store(&pool->skip_reasons, 0);
    atomic_store(&pool->problem, POOL_PROBLEM_NONE);
    atomic_store(&pool->settings.is_closed, 0);
    atomic_store(&pool->settings.recorder.owner, tracer.pid);
    stamp_clock_start(&pump->clock, pool->settings.use_shared_clock ? pool : NULL);

    int failure = host_write_quietly(begin_delivery, warning);
    pump_begin(pump);
    return failure;
}

// With the file open, or the link aimed.
static int start(unsigned flags) {
    struct pool_settings *settings = &pump->pool->settings;
    settings->record_free_stacks = !(flags & MEMTRACE_WITHOUT_FREE_STACKS);
    settings->max_wait_ns = flags & MEMTRACE_DROP_WHEN_FULL ? 0 : PATIENCE_NS;
    int failure;
    host_with_fixed_modules(prepare_recording, &failure);
    if (failure)
        return failure;
    bool wants_malloc = !(flags & MEMTRACE_WITHOUT_MALLOC);
    tracer.records_malloc = host_install_hooks(wants_malloc);
    failure = begin_pump(wants_malloc && !tracer.records_malloc ? HOST_LACKS_MALLOC : NULL);
    if (!failure)
        failure = host_start_thread(run_pump);
    if (failure)
        return failure;
    if (host_may_await_thread())
        wait_for_flush(); // For the first reading, and so that the pump opens no file later.
    host_with_fixed_modules(begin_recording, NULL);
    host_watch_endings(!(flags & MEMTRACE_WITHOUT_CRASH_FLUSH));
    return 0;
}

static bool is_joined(void) {
    return tracer.is_joined && tracer.pid == os_process_id();
}

// Returns false, and says why in `*failure`, when this call is not the one to start a recording.
static bool claim(unsigned flags, int *failure) {
    host_start();
    *failure = flags & ~(unsigned)KNOWN_FLAGS ? EINVAL : 0;
    if (*failure || is_joined())
        return false;
    uint64_t before = atomic_load(&state);
    if (before != state_of(PHASE_CHANGING) && before != state_of(PHASE_RUNNING) &&
        atomic_compare_exchange_strong(&state, &before, state_of(PHASE_CHANGING)))
        return true;
    *failure = EBUSY;
    return false;
}

static int conclude_start(int failure) {
    if (failure && pump)
        pump_close_files(pump);
    atomic_store(&state, state_of(failure ? PHASE_IDLE : PHASE_RUNNING));
    return failure;
}

int sender_start_file(const char *path, unsigned flags) {
    int failure = EINVAL;
    if (!path || !claim(flags, &failure))
        return failure;
    struct caller_state saved = host_save_caller();
    failure = make_pump();
    if (!failure)
        failure = raw_file_create(&pump->delivery.raw_file, path);
    if (!failure) {
        pump->delivery.is_remote = false;
        failure = start(flags);
    }
    return restore_caller(saved, conclude_start(failure));
}

static int start_remote(const struct endpoint *endpoint, unsigned flags) {
    int failure = make_pump();
    if (failure)
        return failure;
    pump->delivery.is_remote = true;
    pump_aim(pump, endpoint);
    struct link *link = &pump->delivery.link;
    failure = link_connect(link, flags & MEMTRACE_KEEP_TRYING ? FIRST_TRY_NS : PATIENCE_NS);
    return failure && (link->state == LINK_REFUSED || !(flags & MEMTRACE_KEEP_TRYING))
               ? failure
               : start(flags);
}

static int move_to_collector(const struct endpoint *endpoint) {
    static atomic_bool is_moving;
    if (!sender_is_running() || atomic_exchange(&is_moving, true))
        return EBUSY;
    int failure = EBUSY;
    // An earlier call may have given up waiting while the pump goes on trying.
    if (!atomic_load(&pump->wants_collector) && !pump->delivery.is_remote) {
        pump_aim(pump, endpoint);
        atomic_store(&pump->wants_collector, true);
        wait_for_flush();
        failure =
            atomic_load(&pump->wants_collector) ? ETIMEDOUT : atomic_load(&pump->move_failure);
    }
    atomic_store(&is_moving, false);
    return failure;
}

int sender_start_socket(const char *host, int port, unsigned flags) {
    host_start();
    if (is_joined())
        return 0;
    struct caller_state saved = host_save_caller();
    char buffer[2 * NETWORK_TOKEN_BYTES];
    const char *token = host_variable("MEMTRACE_TOKEN", buffer, sizeof buffer);
    struct endpoint endpoint;
    int failure = endpoint_find(&endpoint, host, port, token, host_name_service());
    if (!failure && claim(flags, &failure))
        failure = conclude_start(start_remote(&endpoint, flags));
    else if (failure == EBUSY)
        failure = move_to_collector(&endpoint);
    return restore_caller(saved, failure);
}

void sender_start_from_environment(void) {
    char host_buffer[2 * NETWORK_HOST_BYTES], policy_buffer[8];
    struct caller_state saved = host_save_caller();
    const char *host = host_variable("MEMTRACE_CONNECT", host_buffer, sizeof host_buffer),
               *policy = host_variable("MEMTRACE_WHEN_FULL", policy_buffer, sizeof policy_buffer);
    unsigned flags = MEMTRACE_KEEP_TRYING |
                     (policy && strcmp(policy, "drop") == 0 ? MEMTRACE_DROP_WHEN_FULL : 0);
    int failure = host && *host ? sender_start_socket(host, 0, flags) : 0;
    if (failure && failure != EBUSY)
        host_complain("memtrace: not recording to MEMTRACE_CONNECT",
                      failure == EINVAL         ? "write it as HOST or HOST:PORT"
                      : failure == EHOSTUNREACH ? "no such host is known"
                      : failure == EACCES       ? pump->delivery.link.reason
                                                : strerror(failure));
    host_restore_caller(saved);
}

int sender_flush(void) {
    return sender_is_running() ? wait_for_flush() : 0;
}

void sender_flush_ending(enum ending ending, int status) {
    if (!sender_is_running())
        return;
    atomic_store(&pump->ending, pump_ending(ending, status));
    wait_for_flush();
}

int sender_stop(enum ending ending, int status) {
    if (!sender_is_running() ||
        !atomic_compare_exchange_strong(&state, &(uint64_t){state_of(PHASE_RUNNING)},
                                        state_of(PHASE_CHANGING)))
        return 0;
    struct caller_state saved = host_save_caller();
    tracer_read_last_rss();
    tracer_stop(POOL_PROBLEM_NONE);
    host_ignore_crashes();
    atomic_store(&pump->ending, pump_ending(ending, status));
    atomic_store(&pump->is_stopping, true);
    int failure = wait_for_flush();

    if (atomic_load(&pump->has_ended)) {
        host_join_thread();
        atomic_store(&state, state_of(PHASE_IDLE));
    }
    return restore_caller(saved, failure);
}

int sender_shutdown(void) {
    return sender_stop(ENDING_SHUTDOWN, 0);
}
