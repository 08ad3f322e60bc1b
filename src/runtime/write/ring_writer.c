#include "runtime/write/ring_writer.h"

#include "runtime/tracer/tracer.h"

#include <string.h>

enum {
    LINK_WORDS = WIRE_HEADER_WORDS + sizeof(struct wire_next_buffer) / sizeof(uint64_t),
    NO_BUFFER = -1,
    NAP_NS = 100000,
    MOST_NAPS_AT_ONCE = 100,
};

// Required records wait this long even when block events are dropped at once.
static const uint64_t REQUIRED_WAIT_NS = 5000000000;

// The lowest free buffer, so that few pages are ever touched.
static int take_buffer(struct pool *pool, uint32_t buffer_count) {
    for (uint32_t group = 0; group < buffer_count / 64; group++) {
        _Atomic uint64_t *bits = &pool->buffers_taken[group];
        uint64_t taken = atomic_load_explicit(bits, memory_order_relaxed);
        while (taken != UINT64_MAX) {
            uint64_t lowest_free = ~taken & (taken + 1);
            // Acquires the recorder's release of this bit, after its last read of the buffer.
            taken = atomic_fetch_or_explicit(bits, lowest_free, memory_order_acquire);
            if (!(taken & lowest_free))
                return (int)(group * 64 + count_trailing_zeros(lowest_free));
        }
    }
    return NO_BUFFER;
}

static int try_take_buffer(const struct ring_writer *writer, enum record_need need) {
    const struct pool_settings *settings = &tracer.pool->settings;
    if (need == RECORD_REQUIRED)
        return take_buffer(tracer.pool, settings->buffer_count);
    // Relaxed: an old count only makes the ring seem fuller.
    uint64_t unread = writer->buffers_taken -
                      atomic_load_explicit(&writer->ring->buffers_read, memory_order_relaxed);
    if (unread >= settings->ring_buffer_limit)
        return NO_BUFFER;
    // The last eighth of the pool is kept for required records.
    return take_buffer(tracer.pool, settings->buffer_count - settings->buffer_count / 8);
}

// The more threads wait, the longer each sleeps, or their waking would starve the recorder.
static uint64_t nap(void) {
    static _Atomic uint32_t sleepers;
    uint32_t count = atomic_fetch_add_explicit(&sleepers, 1, memory_order_relaxed) + 1;
    uint64_t slept_ns =
        os_sleep((uint64_t)NAP_NS * (count < MOST_NAPS_AT_ONCE ? count : MOST_NAPS_AT_ONCE));
    atomic_fetch_sub_explicit(&sleepers, 1, memory_order_relaxed);
    os_check_recorder(&tracer.pool->settings);
    return slept_ns;
}

static int wait_for_buffer(struct ring_writer *writer, enum record_need need) {
    uint64_t patience_ns = writer->has_given_up ? 0 : tracer.pool->settings.max_wait_ns;
    if (need == RECORD_REQUIRED && patience_ns < REQUIRED_WAIT_NS)
        patience_ns = REQUIRED_WAIT_NS;
    for (uint64_t waited_ns = 0;; waited_ns += nap()) {
        if (!tracer_has_reader()) {
            tracer_stop(POOL_PROBLEM_NONE);
            return NO_BUFFER;
        }
        int buffer = try_take_buffer(writer, need);
        if (buffer != NO_BUFFER || waited_ns >= patience_ns)
            return buffer;
    }
}

void ring_writer_finish_move(struct ring_writer *writer) {
    uint64_t *start = writer->moving_to;
    if (!start)
        return;
    writer->buffers_taken = writer->moving_after + 1;
    writer->limit = start + POOL_BUFFER_WORDS - LINK_WORDS;
    writer->head_bias =
        writer->moving_after * POOL_BUFFER_WORDS - (uintptr_t)start / sizeof(uint64_t);
    ring_writer_publish(writer, start);
    atomic_signal_fence(memory_order_seq_cst);
    writer->moving_to = NULL;
}

static void move_to_buffer(struct ring_writer *writer, int buffer) {
    if (writer->cursor) {
        writer->cursor[0] = wire_header(WIRE_NEXT_BUFFER, LINK_WORDS, 0);
        struct wire_next_buffer next = {.index = (uint64_t)buffer};
        memcpy(writer->cursor + WIRE_HEADER_WORDS, &next, sizeof next);
    } else {
        atomic_store_explicit(&writer->ring->first_buffer, (uint32_t)buffer, memory_order_relaxed);
    }
    writer->moving_after = writer->buffers_taken;
    atomic_signal_fence(memory_order_seq_cst);
    writer->moving_to = tracer.pool->buffers[buffer];
    atomic_signal_fence(memory_order_seq_cst);
    ring_writer_finish_move(writer);
}

SLOW_PATH bool ring_writer_refill(struct ring_writer *writer, enum record_need need) {
    int buffer = wait_for_buffer(writer, need);
    writer->has_given_up = buffer == NO_BUFFER;
    if (buffer != NO_BUFFER)
        move_to_buffer(writer, buffer);
    else if (need == RECORD_REQUIRED && tracer_has_reader())
        tracer_stop(POOL_PROBLEM_STALLED);
    return buffer != NO_BUFFER;
}

bool ring_writer_put(struct ring_writer *writer, const struct notice *notice) {
    uint64_t header = notice_header(notice);
    size_t words = wire_header_words(header);
    uint64_t *record = ring_writer_reserve(writer, words, notice->need);
    if (!record)
        return false;
    record[0] = header;
    notice_store(notice, record + WIRE_HEADER_WORDS);
    record[WIRE_STAMP_WORD] = tracer_stamp();
    ring_writer_publish(writer, record + words);
    return true;
}
