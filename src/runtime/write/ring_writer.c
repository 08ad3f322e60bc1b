#include "runtime/write/ring_writer.h"

#include "runtime/tracer/tracer.h"
#include "runtime/write/pool_growth.h"
#include "wire/secrets.h"

#include <string.h>

enum {
    LINK_WORDS = WIRE_HEADER_WORDS + sizeof(struct wire_next_buffer) / sizeof(uint64_t),
    NO_BUFFER = -1,
    NAP_NS = 100000,
    MOST_NAPS_AT_ONCE = 100,
};

// Required records wait this long even when block events are dropped at once.
static const uint64_t REQUIRED_WAIT_NS = 5000000000;

// The lowest free buffer, so that few pages are ever touched, and few segments mapped.
static int take_buffer(enum record_need need) {
    for (uint32_t segment = 0; pool_growth_allows(segment, need); segment++) {
        _Atomic uint64_t *bits = &tracer.pool->buffers_taken[segment];
        uint64_t taken = atomic_load_explicit(bits, memory_order_relaxed);
        while (taken != UINT64_MAX) {
            uint64_t lowest_free = ~taken & (taken + 1);
            // Acquires the recorder's release of this bit, after its last read of the buffer.
            taken = atomic_fetch_or_explicit(bits, lowest_free, memory_order_acquire);
            if (!(taken & lowest_free))
                return (int)(segment * POOL_SEGMENT_BUFFERS + count_trailing_zeros(lowest_free));
        }
    }
    return NO_BUFFER;
}

static int try_take_buffer(const struct ring_writer *writer, enum record_need need) {
    if (need == RECORD_REQUIRED)
        return take_buffer(need);
    // Relaxed: an old count only makes the ring seem fuller.
    uint64_t unread = writer->buffers_taken -
                      atomic_load_explicit(&writer->ring->buffers_read, memory_order_relaxed);
    return unread < tracer.pool->settings.ring_buffer_limit ? take_buffer(need) : NO_BUFFER;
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

bool ring_writer_start(struct ring_writer *writer) {
    uint32_t index = atomic_fetch_add(&tracer.pool->ring_count, 1) % POOL_MAX_RINGS;
    if (!pool_growth_reach(index / POOL_SEGMENT_RINGS + 1))
        return false;
    writer->ring = pool_view_ring(tracer.view, index);
    return true;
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
    writer->moving_to = pool_view_buffer(tracer.view, (size_t)buffer);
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

static void mask_texts(const struct notice *notice, uint64_t *words) {
    char *text = (char *)words + wire_field_bytes(notice->kind);
    for (size_t i = 0; i < NOTICE_MOST_TEXTS && notice->texts[i].start; i++) {
        secrets_mask_urls(text, notice->texts[i].length);
        text += notice->texts[i].length + 1;
    }
}

bool ring_writer_put(struct ring_writer *writer, const struct notice *notice) {
    uint64_t header = notice_header(notice);
    size_t words = wire_header_words(header);
    uint64_t *record = ring_writer_reserve(writer, words, notice->need);
    if (!record)
        return false;
    record[0] = header;
    notice_store(notice, record + WIRE_HEADER_WORDS);
    mask_texts(notice, record + WIRE_HEADER_WORDS);
    record[WIRE_STAMP_WORD] = tracer_stamp();
    ring_writer_publish(writer, record + words);
    return true;
}
