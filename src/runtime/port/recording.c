#include "runtime/port/recording.h"

#include "runtime/port/deferred.h"
#include "runtime/port/registry.h"
#include "runtime/port/shared_word.h"
#include "runtime/port/stream.h"

#include <errno.h>

// These two are also used without the lock.
static shared_word is_on, has_older_blocks;

static struct {
    struct port_sink *sink;
    volatile bool is_locked;
    bool is_paused, has_free_stacks;
    uint32_t last_heap, game_frames;
} recording;

bool recording_is_on(void) {
    return shared_load(&is_on);
}

struct port_sink *recording_sink(void) {
    return recording.sink;
}

static void put(struct memtrace_port_thread *thread, struct port_call *call, bool may_walk) {
    if (call->kind == PORT_FREE && !recording.has_free_stacks) {
        call->kind = PORT_FREE_BARE;
        call->caller = 0;
    } else if (call->kind == PORT_GAME_FRAME) {
        call->numbers[0] = ++recording.game_frames;
    } else if (call->kind == PORT_PAUSE) {
        if (recording.is_paused == (call->numbers[0] != 0))
            return;
        recording.is_paused = !recording.is_paused;
    }
    if (recording.sink && !(recording.is_paused && port_is_event(call->kind)))
        stream_put(thread, call, may_walk);
    registry_apply(call);
}

// It takes no more than fit in the queue, since interrupts may refill that as fast as it is sent.
static void put_deferred(void) {
    static struct memtrace_port_thread interrupt = {.name = "interrupt"};
    for (int count = 0;; count++) {
        struct port_call call = {.kind = PORT_LOSS, .numbers = {deferred_take_losses()}};
        if (call.numbers[0])
            put(&interrupt, &call, false);
        if (count == MEMTRACE_PORT_DEFERRED_CALLS || !deferred_take(&call))
            return;
        put(&interrupt, &call, false);
    }
}

struct memtrace_port_thread *recording_lock(void) {
    struct memtrace_port_thread *thread = memtrace_port_thread();
    if (state_of(thread)->is_busy)
        return NULL;
    state_of(thread)->is_busy = true;
    memtrace_port_lock();
    // The port's lock lets some interrupts through, or on bare metal all of them.
    if (recording.is_locked) {
        memtrace_port_unlock();
        state_of(thread)->is_busy = false;
        return NULL;
    }
    recording.is_locked = true;
    atomic_signal_fence(memory_order_seq_cst);
    put_deferred();
    return thread;
}

static void unlock(struct memtrace_port_thread *thread) {
    if (recording.sink && recording.sink->failure)
        shared_store(&is_on, false);
    atomic_signal_fence(memory_order_seq_cst);
    recording.is_locked = false;
    memtrace_port_unlock();
    state_of(thread)->is_busy = false;
}

void recording_unlock(struct memtrace_port_thread *thread) {
    unlock(thread);
    if (deferred_is_waiting() && (thread = recording_lock()))
        unlock(thread);
}

static bool changes_registry(enum port_kind kind) {
    return kind >= PORT_HEAP_CREATE && kind <= PORT_DECOMMIT;
}

void recording_put(struct port_call *call) {
    if (port_is_event(call->kind) && !shared_load(&has_older_blocks))
        shared_store(&has_older_blocks, true);
    if (!recording_is_on() && !changes_registry(call->kind))
        return;
    struct memtrace_port_thread *thread = recording_lock();
    if (!thread) {
        deferred_add(call);
        return;
    }
    if (call->kind == PORT_HEAP_CREATE && recording.last_heap + 1 < WIRE_NO_SUCH_HEAP)
        call->heap = ++recording.last_heap;
    if (call->kind != PORT_HEAP_CREATE || call->heap != WIRE_NO_SUCH_HEAP)
        put(thread, call, true);
    recording_unlock(thread);
}

int recording_begin(struct port_sink *sink, unsigned flags) {
    recording.is_paused = false;
    recording.has_free_stacks = !(flags & MEMTRACE_WITHOUT_FREE_STACKS);
    recording.game_frames = 0;
    // From here on an interrupt's call is deferred, so it is either older or recorded.
    shared_store(&is_on, true);
    stream_begin(sink, shared_load(&has_older_blocks) ? PORT_RUN_HAS_OLDER_BLOCKS : 0);
    if (sink->failure) {
        shared_store(&is_on, false);
        sink->close();
    } else {
        recording.sink = sink;
    }
    return sink->failure;
}

int memtrace_flush(void) {
    struct memtrace_port_thread *thread = recording_lock();
    if (!thread)
        return EBUSY;
    int failure = 0;
    if (recording.sink) {
        stream_flush();
        failure = recording.sink->failure;
    }
    recording_unlock(thread);
    return failure;
}

int memtrace_shutdown(void) {
    struct memtrace_port_thread *thread = recording_lock();
    if (!thread)
        return EBUSY;
    struct port_sink *sink = recording.sink;
    int failure = 0;
    if (sink) {
        shared_store(&is_on, false);
        put_deferred();
        stream_repeat_description(); // For a reader that has joined since the last one.
        stream_put(thread, &(struct port_call){.kind = PORT_SHUTDOWN}, false);
        stream_flush();
        recording.sink = NULL;
        int closing = sink->close();
        failure = sink->failure ? sink->failure : closing;
    }
    recording_unlock(thread);
    return failure;
}
