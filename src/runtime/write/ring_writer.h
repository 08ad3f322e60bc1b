// Appends records to one ring of the pool. One thread at a time; no lock, and no system call
// unless the ring is full.
#pragma once

#include "runtime/cpu.h"
#include "wire/notice.h"
#include "wire/pool.h"
#include "wire/records.h"

#include <stdbool.h>

enum { RING_PREFETCH_WORDS = 48 };

struct ring_writer {
    uint64_t *cursor;   // Where the next record goes.
    uint64_t *limit;    // Records end at or before this, which leaves room for the link.
    uint64_t head_bias; // The ring's head, less the cursor counted in words.
    struct pool_ring *ring;
    uint64_t buffers_taken;
    uint64_t *moving_to;   // Set while the fields above change to another buffer.
    uint64_t moving_after; // buffers_taken before that.
    bool has_given_up;     // Waiting got nowhere: drop at once until there is room again.
};

// Gives a zeroed writer a ring of its own. False when there is no room for one.
bool ring_writer_start(struct ring_writer *writer);

bool ring_writer_refill(struct ring_writer *writer, enum record_need need);
// Mends a writer whose refill a signal handler jumped out of.
void ring_writer_finish_move(struct ring_writer *writer);

// Stamps and publishes a record that has no stack. False if it was dropped.
bool ring_writer_put(struct ring_writer *writer, const struct notice *notice);

// Room for a record, or NULL when it has to be dropped.
ALWAYS_INLINE uint64_t *ring_writer_reserve(struct ring_writer *writer, size_t words,
                                            enum record_need need) {
    uintptr_t end = (uintptr_t)writer->cursor + words * sizeof(uint64_t);
    if (UNLIKELY(end > (uintptr_t)writer->limit) && !ring_writer_refill(writer, need))
        return NULL;
    return writer->cursor;
}

ALWAYS_INLINE void ring_writer_publish(struct ring_writer *writer, uint64_t *record_end) {
    writer->cursor = record_end;
    // The recorder's CPU last held these lines; without this, each first store waits for one.
    cpu_prefetch_for_writing(record_end + RING_PREFETCH_WORDS);
    // The recorder acquires the head before it reads the records below it.
    atomic_store_explicit(&writer->ring->head,
                          (uintptr_t)record_end / sizeof(uint64_t) + writer->head_bias,
                          memory_order_release);
}
