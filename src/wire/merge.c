#include "wire/merge.h"

enum peek { PEEK_READY, PEEK_EMPTY, PEEK_GARBAGE };

// The writer's cache lines are far away; the hardware alone asks for them too late.
enum { PREFETCH_WORDS = 160 };

// Far more than CPUs' counters differ by when the kernel trusts them.
static const uint64_t MOST_STAMPS_AHEAD = UINT64_C(1) << 32;

static uint64_t lesser(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static bool enter_buffer(struct merge *merge, struct ring_reader *ring, uint64_t index) {
    if (index / POOL_SEGMENT_BUFFERS >= pool_view_segments(merge->view))
        return false;
    ring->buffer_index = (uint32_t)index;
    ring->buffer = pool_view_buffer(merge->view, index);
    return true;
}

static bool follow_link(struct merge *merge, struct ring_reader *ring, uint64_t next_index) {
    uint32_t done = ring->buffer_index;
    uint64_t buffers_read = ring->position / POOL_BUFFER_WORDS + 1;
    ring->position = buffers_read * POOL_BUFFER_WORDS;
    // Released after our last read of the buffer; the next writer to take it acquires the bit.
    atomic_fetch_and_explicit(&merge->view->pool->buffers_taken[done / POOL_SEGMENT_BUFFERS],
                              ~(UINT64_C(1) << done % POOL_SEGMENT_BUFFERS), memory_order_release);
    struct pool_ring *shared = pool_view_ring(merge->view, (size_t)(ring - merge->rings));
    atomic_store_explicit(&shared->buffers_read, buffers_read, memory_order_relaxed);
    return ring->position <= ring->head && enter_buffer(merge, ring, next_index);
}

static inline enum peek peek(struct merge *merge, struct ring_reader *ring) {
    while (ring->position != ring->head) {
        size_t offset = ring->position % POOL_BUFFER_WORDS;
        const uint64_t *record = ring->buffer + offset;
        ring->header = *(const volatile uint64_t *)record; // Once: it may change under us.
        uint32_t words = wire_header_words(ring->header);
        if (words < WIRE_HEADER_WORDS || offset + words > POOL_BUFFER_WORDS ||
            words > ring->head - ring->position)
            return PEEK_GARBAGE;
        if (wire_header_kind(ring->header) != WIRE_NEXT_BUFFER) {
            ring->stamp = record[WIRE_STAMP_WORD];
            return PEEK_READY;
        }
        const struct wire_next_buffer *next = (const void *)(record + WIRE_HEADER_WORDS);
        if (!wire_has_its_fields(ring->header) || !follow_link(merge, ring, next->index))
            return PEEK_GARBAGE;
    }
    return PEEK_EMPTY;
}

static uint64_t stamp_at(const struct merge *merge, size_t place) {
    return place < merge->waiting_count ? merge->rings[merge->waiting[place]].stamp : UINT64_MAX;
}

static void sift_down(struct merge *merge, size_t place) {
    uint32_t *heap = merge->waiting;
    for (;;) {
        size_t child = 2 * place + 1;
        if (stamp_at(merge, child + 1) < stamp_at(merge, child))
            child++;
        if (stamp_at(merge, child) >= stamp_at(merge, place))
            return;
        uint32_t ring = heap[place];
        heap[place] = heap[child];
        heap[child] = ring;
        place = child;
    }
}

static bool read_heads(struct merge *merge) {
    uint64_t ring_count = lesser(atomic_load(&merge->view->pool->ring_count), POOL_MAX_RINGS);
    ring_count = lesser(ring_count, (uint64_t)pool_view_segments(merge->view) * POOL_SEGMENT_RINGS);
    if (ring_count > merge->ring_count)
        merge->ring_count = (uint32_t)ring_count;
    merge->waiting_count = 0;
    for (uint32_t index = 0; index < merge->ring_count; index++) {
        struct ring_reader *ring = &merge->rings[index];
        struct pool_ring *shared = pool_view_ring(merge->view, index);
        // Acquires the writer's release of the records below it.
        ring->head = atomic_load_explicit(&shared->head, memory_order_acquire);
        if (ring->head == ring->position)
            continue;
        if (ring->head - ring->position > (uint64_t)merge->view->buffer_count * POOL_BUFFER_WORDS ||
            (!ring->buffer && !enter_buffer(merge, ring, atomic_load(&shared->first_buffer))))
            return false;
        enum peek next = peek(merge, ring);
        if (next == PEEK_GARBAGE)
            return false;
        if (next == PEEK_READY)
            merge->waiting[merge->waiting_count++] = index;
    }
    for (size_t place = merge->waiting_count / 2; place-- > 0;)
        sift_down(merge, place);
    return true;
}

// What was left waiting by the last drain was published before any later reading of the clock. It
// may be far newer than the reading that the drain itself had, if the reader is slow.
static bool is_stuck_in_future(struct merge *merge) {
    if (merge->clock->stamp == merge->last_reading)
        return false;
    merge->last_reading = merge->clock->stamp;
    for (size_t place = 0; place < merge->waiting_count; place++)
        if (stamp_at(merge, place) > merge->clock->stamp + MOST_STAMPS_AHEAD)
            return true;
    return false;
}

bool merge_drain(struct merge *merge, uint64_t until, uint64_t *count) {
    if (is_stuck_in_future(merge) || !read_heads(merge))
        return false;
    const struct stamp_clock clock = *merge->clock;
    while (stamp_at(merge, 0) < until) {
        uint32_t index = merge->waiting[0];
        struct ring_reader *ring = &merge->rings[index];
        uint64_t last = lesser(until - 1, lesser(stamp_at(merge, 1), stamp_at(merge, 2)));
        enum peek next;
        do {
            const uint64_t *record = ring->buffer + ring->position % POOL_BUFFER_WORDS;
            PREFETCH(record + PREFETCH_WORDS);
            if (!merge->sink(merge->context, index, ring->header, record + WIRE_HEADER_WORDS,
                             stamp_clock_time_ns(&clock, ring->stamp)))
                return false;
            ring->position += wire_header_words(ring->header);
            ++*count;
            next = peek(merge, ring);
        } while (next == PEEK_READY && ring->stamp <= last);
        if (next == PEEK_GARBAGE)
            return false;
        if (next == PEEK_EMPTY)
            merge->waiting[0] = merge->waiting[--merge->waiting_count];
        sift_down(merge, 0);
    }
    return true;
}
