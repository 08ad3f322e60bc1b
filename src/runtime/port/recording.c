#include "runtime/port/recording.h"

#include "runtime/api/calls.h"
#include "runtime/port/stream.h"
#include "wire/network.h"
#include "wire/system.h"

#include <errno.h>
#include <memtrace/memtrace.h>

enum { KNOWN_FLAGS = 2 * MEMTRACE_KEEP_TRYING - 1 };

// These are also read without the lock, to leave quickly.
static atomic_bool is_recording;
static _Atomic uint32_t events_lost, frames;

static struct standing registry;
static bool is_open, is_pausing, has_free_stacks;

const struct runtime_calls *runtime_find(void) {
    return &memtrace_runtime_calls;
}

// The registry's, which never gives any back.
void *system_map(size_t size_bytes) {
    static uint64_t memory[MEMTRACE_PORT_REGISTRY_BYTES / sizeof(uint64_t)];
    static size_t used_bytes;
    if (size_bytes > sizeof memory - used_bytes)
        return NULL;
    used_bytes += size_bytes;
    return (char *)memory + used_bytes - size_bytes;
}

bool session_is_recording(void) {
    return atomic_load(&is_recording);
}

struct thread *thread_current(void) {
    return session_is_recording() ? state_of(memtrace_port_thread()) : NULL;
}

// NULL for a call that has interrupted the same thread's, which would wait for itself.
static struct memtrace_port_thread *enter(void) {
    struct memtrace_port_thread *thread = memtrace_port_thread();
    if (state_of(thread)->is_busy)
        return NULL;
    state_of(thread)->is_busy = true;
    memtrace_port_lock();
    return thread;
}

static int leave(struct memtrace_port_thread *thread, int result) {
    if (stream_failure())
        atomic_store(&is_recording, false);
    memtrace_port_unlock();
    state_of(thread)->is_busy = false;
    return result;
}

static void put_loss(void) {
    if (atomic_load(&events_lost))
        stream_put(
            NULL, &(struct notice){WIRE_GAP, .field_count = 3, {atomic_exchange(&events_lost, 0)}});
}

static void put(const struct notice *notice, bool is_registered) {
    struct memtrace_port_thread *thread = enter();
    if (!thread) {
        atomic_fetch_add(&events_lost, session_is_recording());
        return;
    }
    if (is_registered)
        standing_apply(&registry, &(struct standing_record){notice->kind,
                                                            notice->heap,
                                                            {notice->fields[0], notice->fields[1]},
                                                            notice->texts[0].start,
                                                            notice->texts[0].length});
    if (session_is_recording() && !(is_pausing && notice->kind < WIRE_STACK)) {
        put_loss();
        stream_put(thread, notice);
    }
    leave(thread, 0);
}

void notice_send(struct thread *thread, const struct notice *notice) {
    (void)thread;
    put(notice, false);
}

void registry_change(const struct notice *notice) {
    put(notice, true);
}

void events_heap_allocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size) {
    put(
        &(struct notice){
            WIRE_ALLOCATE, RECORD_MAY_DROP, heap, 2, {address, size}, .caller = caller},
        false);
}

void events_heap_free(struct caller caller, uint32_t heap, uint64_t address) {
    put(&(struct notice){has_free_stacks ? WIRE_FREE : WIRE_FREE_BARE,
                         RECORD_MAY_DROP,
                         heap,
                         1,
                         {address},
                         .caller = has_free_stacks ? caller : (struct caller){0}},
        false);
}

void events_heap_reallocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size,
                            uint64_t old_address) {
    put(&(struct notice){WIRE_REALLOCATE,
                         RECORD_MAY_DROP,
                         heap,
                         3,
                         {address, size, old_address},
                         .caller = caller},
        false);
}

// A port has no resident memory to measure, and no recorder beside it.
void session_sample_for_mark(void) {}

int session_snapshot(void) {
    return ENOTSUP;
}

uint64_t session_begin_frame(void) {
    return atomic_fetch_add(&frames, 1) + 1;
}

void session_set_paused(bool is_paused) {
    struct memtrace_port_thread *thread = enter();
    if (!thread)
        return;
    if (session_is_recording() && is_paused != is_pausing)
        stream_put(NULL, &(struct notice){WIRE_PAUSE, .field_count = 1, {is_pausing = is_paused}});
    leave(thread, 0);
}

static int start(const char *where, int port, unsigned flags) {
    if (!where || flags & ~(unsigned)KNOWN_FLAGS)
        return EINVAL;
    struct memtrace_port_thread *thread = enter();
    if (!thread)
        return EBUSY;
    int failure = is_open ? EBUSY : memtrace_port_open(where, port);
    if (failure)
        return leave(thread, failure);
    is_pausing = false;
    has_free_stacks = !(flags & MEMTRACE_WITHOUT_FREE_STACKS);
    atomic_store(&frames, 0);
    atomic_store(&events_lost, 0);
    stream_begin(&registry);
    atomic_store(&is_recording, is_open = !stream_failure());
    if (!is_open)
        memtrace_port_close();
    return leave(thread, stream_failure());
}

int sender_start_file(const char *path, unsigned flags) {
    return start(path, 0, flags);
}

int sender_start_socket(const char *host, int port, unsigned flags) {
    return port < 0 || port > UINT16_MAX ? EINVAL
                                         : start(host, port ? port : NETWORK_DEFAULT_PORT, flags);
}

int sender_flush(void) {
    struct memtrace_port_thread *thread = enter();
    return thread ? leave(thread, is_open ? stream_flush() : 0) : EBUSY;
}

int sender_shutdown(void) {
    struct memtrace_port_thread *thread = enter();
    if (!thread || !is_open)
        return thread ? leave(thread, 0) : EBUSY;
    atomic_store(&is_recording, is_open = false);
    put_loss();
    stream_put(NULL, &(struct notice){
                         WIRE_ENDING, .field_count = 2, {WIRE_ENDING_SHUTDOWN}, {text_of("", 1)}});
    int failure = stream_flush(), closing = memtrace_port_close();
    return leave(thread, failure ? failure : closing);
}
