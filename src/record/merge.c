#include "record/merge.h"

enum peek { PEEK_READY, PEEK_EMPTY, PEEK_GARBAGE };

// The writer's cache lines are far away; the hardware alone asks for them too late.
enum { PREFETCH_WORDS = 64 };

void merge_free(struct merge *merge) {
    array_free(&merge->rings);
    array_free(&merge->waiting);
}

static bool enter_buffer(struct merge *merge, struct ring_reader *ring, uint64_t index) {
    if (index >= merge->buffer_count)
        return false;
    ring->buffer_index = (uint32_t)index;
    ring->buffer = merge->pool->buffers[index];
    return true;
}

static bool follow_link(struct merge *merge, struct ring_reader *ring, uint64_t next_index) {
    uint32_t done = ring->buffer_index;
    uint64_t buffers_read = ring->position / POOL_BUFFER_WORDS + 1;
    ring->position = buffers_read * POOL_BUFFER_WORDS;
    // Released after our last read of the buffer; the next writer to take it acquires the bit.
    atomic_fetch_and_explicit(&merge->pool->buffers_taken[done / 64], ~(UINT64_C(1) << done % 64),
                              memory_order_release);
    atomic_store_explicit(&merge->pool->rings[ring - merge->rings.items].buffers_read, buffers_read,
                          memory_order_relaxed);
    return ring->position <= ring->head && enter_buffer(merge, ring, next_index);
}

static inline enum peek peek(struct merge *merge, struct ring_reader *ring) {
    while (ring->position != ring->head) {
        size_t offset = ring->position % POOL_BUFFER_WORDS;
        const uint64_t *record = ring->buffer + offset;
        ring->header = *(const volatile uint64_t *)record; // Once: it may change under us.
        uint32_t words = wire_header_words(ring->header);
        if (UNLIKELY(words <= WIRE_HEADER_WORDS || offset + words > POOL_BUFFER_WORDS ||
                     words > ring->head - ring->position))
            return PEEK_GARBAGE;
        if (wire_header_kind(ring->header) != WIRE_NEXT_BUFFER) {
            ring->stamp = record[1];
            return PEEK_READY;
        }
        if (!follow_link(merge, ring, record[WIRE_HEADER_WORDS]))
            return PEEK_GARBAGE;
    }
    return PEEK_EMPTY;
}

static uint64_t stamp_at(const struct merge *merge, size_t place) {
    return place < merge->waiting.count ? merge->rings.items[merge->waiting.items[place]].stamp
                                        : UINT64_MAX;
}

static void sift_down(struct merge *merge, size_t place) {
    uint32_t *heap = merge->waiting.items;
    for (;;) {
        size_t child = 2 * place + 1;
        child += stamp_at(merge, child + 1) < stamp_at(merge, child);
        if (stamp_at(merge, child) >= stamp_at(merge, place))
            return;
        uint32_t ring = heap[place];
        heap[place] = heap[child];
        heap[child] = ring;
        place = child;
    }
}

static bool read_heads(struct merge *merge) {
    array_extend(&merge->rings, min_u64(atomic_load(&merge->pool->ring_count), POOL_MAX_RINGS));
    merge->waiting.count = 0;
    for (uint32_t index = 0; index < merge->rings.count; index++) {
        struct ring_reader *ring = &merge->rings.items[index];
        struct pool_ring *shared = &merge->pool->rings[index];
        // Acquires the writer's release of the records below it.
        ring->head = atomic_load_explicit(&shared->head, memory_order_acquire);
        if (ring->head == ring->position)
            continue;
        if (ring->head - ring->position > (uint64_t)merge->buffer_count * POOL_BUFFER_WORDS ||
            (!ring->buffer && !enter_buffer(merge, ring, atomic_load(&shared->first_buffer))))
            return false;
        enum peek next = peek(merge, ring);
        if (next == PEEK_GARBAGE)
            return false;
        if (next == PEEK_READY)
            array_push(&merge->waiting, index);
    }
    for (size_t place = merge->waiting.count / 2; place-- > 0;)
        sift_down(merge, place);
    return true;
}

static bool take_in_order(struct merge *merge, const struct stamp_clock *clock, uint64_t until,
                          struct interpreter *interpreter, uint64_t *count) {
    while (stamp_at(merge, 0) < until) {
        uint32_t index = merge->waiting.items[0];
        struct ring_reader *ring = &merge->rings.items[index];
        uint64_t last = min_u64(until - 1, min_u64(stamp_at(merge, 1), stamp_at(merge, 2)));
        enum peek next;
        do {
            const uint64_t *record = ring->buffer + ring->position % POOL_BUFFER_WORDS;
            __builtin_prefetch(record + PREFETCH_WORDS);
            if (!interpreter_take(interpreter, index, ring->header, record + WIRE_HEADER_WORDS,
                                  stamp_clock_time_ns(clock, ring->stamp)))
                return false;
            ring->position += wire_header_words(ring->header);
            ++*count;
            next = peek(merge, ring);
        } while (next == PEEK_READY && ring->stamp <= last);
        if (next == PEEK_GARBAGE)
            return false;
        if (next == PEEK_EMPTY)
            merge->waiting.items[0] = merge->waiting.items[--merge->waiting.count];
        sift_down(merge, 0);
    }
    return true;
}

bool merge_drain(struct merge *merge, const struct stamp_clock *clock, uint64_t until,
                 struct interpreter *interpreter, uint64_t *count) {
    bool is_sound = read_heads(merge) && take_in_order(merge, clock, until, interpreter, count);
    interpreter_settle(interpreter);
    return is_sound;
}

bool merge_has_future_stamp(const struct merge *merge, uint64_t now) {
    // Far more than CPUs' counters differ by when the kernel trusts them.
    static const uint64_t slack = UINT64_C(1) << 32;
    for (size_t place = 0; place < merge->waiting.count; place++)
        if (stamp_at(merge, place) > add_saturating(now, slack))
            return true;
    return false;
}
