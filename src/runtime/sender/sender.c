#include "runtime/sender/sender.h"

#include "runtime/api/registry.h"
#include "runtime/held_signals.h"
#include "runtime/process.h"
#include "runtime/sender/crash_flush.h"
#include "runtime/variant.h"
#include "send/pump.h"
#include "wire/system.h"

#include <errno.h>
#include <fcntl.h>
#include <memtrace/memtrace.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    KNOWN_FLAGS = MEMTRACE_WITHOUT_MALLOC | MEMTRACE_WITHOUT_FREE_STACKS |
                  MEMTRACE_WITHOUT_CRASH_FLUSH | MEMTRACE_DROP_WHEN_FULL | MEMTRACE_KEEP_TRYING
};
enum { NAP_NS = 10000000, FINISH_PATIENCE_NS = 500000000, FIRST_TRY_NS = 200000000 };

static const char NO_MALLOC[] =
    "calls of malloc are not recorded: the executable defines it itself or is linked statically, or the system forbids hooking it";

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

struct caller_state {
    int error_number, cancelling;
};

// A thread that was cancelled half way through would leave the recording changing for good.
static struct caller_state save_caller(void) {
    struct caller_state saved = {errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancelling);
    return saved;
}

static int restore_caller(struct caller_state saved, int result) {
    pthread_setcancelstate(saved.cancelling, &(int){0});
    errno = saved.error_number;
    return result;
}

static void stop_session(void) {
    session_stop(POOL_PROBLEM_NONE);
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
    pump_init(pump, pool, buffer_count);
    pump->is_inside = true;
    pump->on_stop = stop_session;
    pump->pids[0] = pump_pid;
    pump->finish_patience_ns = FINISH_PATIENCE_NS;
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
    registry_begin_session(SESSION_IS_NEW);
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
        idle_ns = progress == atomic_load(&pump->delivery.progress) ? idle_ns + NAP_NS : 0;
        progress = atomic_load(&pump->delivery.progress);
    }
    errno = saved_errno;
    return idle_ns < PATIENCE_NS ? atomic_load(&pump->flush_failure) : ETIMEDOUT;
}

static int begin_pump(const char *warning) {
    struct pool *pool = pump->pool;
    pump->events_lost = atomic_load(&pool->drops.count);
    atomic_store(&pool->drops.count_seen, pump->events_lost);
    atomic_store(&pool->frames, 0);
    atomic_store(&pool->thinning, 0);
    atomic_store(&pool->problem, POOL_PROBLEM_NONE);
    atomic_store(&pool->settings.is_closed, 0);
    atomic_store(&pool->settings.recorder.owner, session.pid);
    stamp_clock_start(&pump->clock, pool->settings.use_shared_clock ? pool : NULL);

    char arguments[WIRE_MAX_PATH];
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, arguments, sizeof arguments);
    if (fd >= 0)
        close(fd);
    struct held_signals held = held_signals_begin();
    delivery_begin(&pump->delivery,
                   (struct wire_run){system_clock_ns(CLOCK_REALTIME), session.pid, sizeof(void *)},
                   arguments, size > 0 ? (size_t)size : 0, warning);
    held_signals_end(&held, atomic_load(&pump->delivery.failure));
    pump_begin(pump);
    return atomic_load(&pump->delivery.failure);
}

// With the file open, or the link aimed.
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
    failure = begin_pump(wants_malloc && !session.records_malloc ? NO_MALLOC : NULL);
    if (failure || (failure = start_thread()))
        return failure;
    process_watch_quick_exit();
    wait_for_flush(); // For the first sample, and so that the pump opens no file later.
    loader_with_fixed_list(begin_session, NULL);
    if (!(flags & MEMTRACE_WITHOUT_CRASH_FLUSH))
        crash_flush_install();
    return 0;
}

static bool is_joined(void) {
    return session.is_joined && session.pid == os_process_id();
}

// Returns false, and says why in `*failure`, when this call is not the one to start a recording.
static bool claim(unsigned flags, int *failure) {
    if (VARIANT_IS_PRELOADED)
        variant_start();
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
    struct caller_state saved = save_caller();
    if (!(failure = make_pump()) && !(failure = outlet_open_file(&pump->delivery.outlet, path))) {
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
    if (VARIANT_IS_PRELOADED)
        variant_start();
    if (is_joined())
        return 0;
    struct caller_state saved = save_caller();
    // By name, so that a static executable links without a warning.
    struct name_service names = {loader_find(loader_first_module(), "getaddrinfo").address,
                                 loader_find(loader_first_module(), "freeaddrinfo").address};
    struct endpoint endpoint;
    int failure = endpoint_find(&endpoint, host, port, secure_getenv("MEMTRACE_TOKEN"), names);
    if (!failure && claim(flags, &failure))
        failure = conclude_start(start_remote(&endpoint, flags));
    else if (failure == EBUSY)
        failure = move_to_collector(&endpoint);
    return restore_caller(saved, failure);
}

void sender_start_from_environment(void) {
    const char *host = secure_getenv("MEMTRACE_CONNECT"),
               *policy = secure_getenv("MEMTRACE_WHEN_FULL");
    if (!host || !*host)
        return;
    unsigned flags = MEMTRACE_KEEP_TRYING |
                     (policy && strcmp(policy, "drop") == 0 ? MEMTRACE_DROP_WHEN_FULL : 0);
    int saved_errno = errno, failure = sender_start_socket(host, 0, flags);
    if (failure && failure != EBUSY)
        dprintf(STDERR_FILENO, "memtrace: not recording to MEMTRACE_CONNECT: %s\n",
                failure == EINVAL         ? "write it as HOST or HOST:PORT"
                : failure == EHOSTUNREACH ? "no such host is known"
                : failure == EACCES       ? pump->delivery.link.reason
                                          : strerror(failure));
    errno = saved_errno;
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
    struct caller_state saved = save_caller();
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
    return restore_caller(saved, failure);
}

int sender_shutdown(void) {
    return sender_stop(WIRE_ENDING_SHUTDOWN, 0);
}
