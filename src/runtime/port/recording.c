#include "runtime/port/recording.h"

#include "runtime/port/stream.h"
#include "wire/network.h"

#include <errno.h>
#include <memtrace/memtrace.h>
#include <stdatomic.h>

enum {
    KNOWN_FLAGS = MEMTRACE_WITHOUT_MALLOC | MEMTRACE_WITHOUT_FREE_STACKS |
                  MEMTRACE_WITHOUT_CRASH_FLUSH | MEMTRACE_DROP_WHEN_FULL | MEMTRACE_KEEP_TRYING
};

// These are also read without the lock, to leave quickly.
static atomic_bool is_recording;
static _Atomic uint32_t events_lost, frames;

static struct live_state live_state;
static bool is_open, is_pausing, has_free_stacks;

bool tracer_is_recording(void) {
    return atomic_load(&is_recording);
}

struct thread *thread_current(void) {
    return tracer_is_recording() ? state_of(memtrace_port_thread()) : NULL;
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
    if (!atomic_load(&events_lost))
        return;
    struct wire_gap gap = {.events = atomic_exchange(&events_lost, 0)};
    stream_put(NULL, NO_CALLER, &(struct notice){.kind = WIRE_GAP, .fields = &gap});
}

static void put(struct caller caller, const struct notice *notice) {
    struct memtrace_port_thread *thread = enter();
    if (!thread) {
        if (tracer_is_recording())
            atomic_fetch_add(&events_lost, 1);
        return;
    }
    live_state_apply(&live_state, notice);
    if (tracer_is_recording() && !(is_pausing && wire_layout_of(notice->kind).is_heap_call)) {
        put_loss();
        stream_put(thread, caller, notice);
    }
    leave(thread, 0);
}

void notice_send(struct thread *thread, struct caller caller, const struct notice *notice) {
    (void)thread;
    put(caller, notice);
}

void global_live_state_change(struct caller caller, const struct notice *notice) {
    put(caller, notice);
}

void events_heap_allocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size) {
    struct wire_range block = {.address = address, .size_bytes = size};
    put(caller, &(struct notice){.kind = WIRE_ALLOCATE, .heap = heap, .fields = &block});
}

void events_heap_free(struct caller caller, uint32_t heap, uint64_t address) {
    struct wire_address block = {.address = address};
    if (has_free_stacks)
        put(caller, &(struct notice){.kind = WIRE_FREE, .heap = heap, .fields = &block});
    else
        put(NO_CALLER, &(struct notice){.kind = WIRE_FREE_BARE, .heap = heap, .fields = &block});
}

void events_heap_reallocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size,
                            uint64_t old_address) {
    struct wire_reallocate block = {
        .address = address, .size_bytes = size, .old_address = old_address};
    put(caller, &(struct notice){.kind = WIRE_REALLOCATE, .heap = heap, .fields = &block});
}

// A port has no resident memory to measure, and no recorder beside it.
void tracer_read_rss_for_mark(void) {}

int tracer_snapshot(void) {
    return ENOTSUP;
}

uint64_t tracer_begin_frame(void) {
    return atomic_fetch_add(&frames, 1) + 1;
}

void tracer_set_paused(bool is_paused) {
    struct memtrace_port_thread *thread = enter();
    if (!thread)
        return;
    if (tracer_is_recording() && is_paused != is_pausing) {
        is_pausing = is_paused;
        struct wire_pause pause = {.is_paused = is_paused};
        stream_put(NULL, NO_CALLER, &(struct notice){.kind = WIRE_PAUSE, .fields = &pause});
    }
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
    stream_begin(&live_state);
    is_open = !stream_failure();
    atomic_store(&is_recording, is_open);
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
    if (!thread)
        return EBUSY;
    if (!is_open)
        return leave(thread, 0);
    is_open = false;
    atomic_store(&is_recording, false);
    put_loss();
    struct wire_ending ending = {.code = wire_ending_code(ENDING_SHUTDOWN)};
    stream_put(NULL, NO_CALLER,
               &(struct notice){.kind = WIRE_ENDING, .fields = &ending, .texts = {text_of("", 1)}});
    int failure = stream_flush(), closing = memtrace_port_close();
    return leave(thread, failure ? failure : closing);
}
