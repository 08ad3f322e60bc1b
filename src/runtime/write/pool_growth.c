#include "runtime/write/pool_growth.h"

#include "runtime/tracer/tracer.h"

enum { FIRST_NAP_NS = 20000, LONGEST_NAP_NS = 2000000, LOCK_PATIENCE_NS = 100000000 };
// Beside the one that each ring is writing.
enum { SPARE_BUFFERS = 32 };
enum { SHARE_OF_LIMIT = 64, SANDBOX_SEGMENTS = 64, LEAST_SANDBOX_SEGMENTS = 2 };

// The process whose thread is mapping a segment, so that a forked child finds the lock free.
static _Atomic uint32_t growing_pid;

// The holder may be waiting for a CPU, so the naps grow: short ones would keep it from getting one.
static bool lock(void) {
    uint64_t nap_ns = FIRST_NAP_NS;
    for (uint64_t waited_ns = 0; waited_ns < LOCK_PATIENCE_NS; waited_ns += os_sleep(nap_ns)) {
        if (atomic_exchange(&growing_pid, tracer.pid) != tracer.pid)
            return true;
        nap_ns = nap_ns < LONGEST_NAP_NS ? 2 * nap_ns : nap_ns;
    }
    return false;
}

bool pool_growth_reach(uint32_t segment_count) {
    struct pool_view *view = tracer.view;
    if (pool_view_segments(view) >= segment_count)
        return true;
    uint64_t mask = os_block_signals();
    if (lock()) {
        while (pool_view_segments(view) < segment_count && pool_view_grow(view))
            continue;
        atomic_store(&growing_pid, 0);
    }
    os_restore_signals(mask);
    return pool_view_segments(view) >= segment_count;
}

static uint64_t segments_within_limit(void) {
    return system_address_limit_bytes() / SHARE_OF_LIMIT / sizeof(struct pool_segment);
}

static bool may_take_heap_calls(uint32_t segment) {
    // The last eighth of the pool is kept for required records.
    uint32_t buffer_count = tracer.view->buffer_count;
    if (segment >= (buffer_count - buffer_count / 8) / POOL_SEGMENT_BUFFERS)
        return false;
    if (segment * POOL_SEGMENT_BUFFERS <
        (uint64_t)atomic_load(&tracer.pool->ring_count) + SPARE_BUFFERS)
        return true;
    // In a sandbox, so is the last segment that was mapped.
    if (atomic_load(&tracer.is_sandboxed))
        return segment + 1 < pool_view_segments(tracer.view);
    return segment < pool_view_segments(tracer.view) || segment < segments_within_limit();
}

bool pool_growth_allows(uint32_t segment, enum record_need need) {
    return (need == RECORD_REQUIRED || may_take_heap_calls(segment)) &&
           pool_growth_reach(segment + 1);
}

void pool_growth_expect_sandbox(void) {
    atomic_store(&tracer.is_sandboxed, true);
    if (!tracer_is_own_process())
        return;
    // Plenty, since a thread that has to wait for room sleeps, which the sandbox may forbid too.
    uint64_t allowed = segments_within_limit();
    uint64_t count = allowed < SANDBOX_SEGMENTS ? allowed : SANDBOX_SEGMENTS;
    pool_growth_reach(count < LEAST_SANDBOX_SEGMENTS ? LEAST_SANDBOX_SEGMENTS : (uint32_t)count);
}
