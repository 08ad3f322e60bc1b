// Reads all rings of a pool, in the order of their stamps.
//
// The caller reads the clock, and only then are the rings' heads read. Whatever caused a record
// was published before that record was stamped, so everything older than the clock can be taken
// without waiting for any thread. A record that is published late caused nothing that was taken.
#pragma once

#include "record/interpreter.h"
#include "record/stamp_clock.h"

struct ring_reader {
    const uint64_t *buffer; // NULL before the first record.
    uint32_t buffer_index;
    uint64_t position, head; // In words, counting whole buffers.
    uint64_t header, stamp;  // Of the next record, once peeked at.
};

struct merge {
    struct pool *pool;
    uint32_t buffer_count;
    ARRAY(struct ring_reader) rings;
    u32_array waiting; // Rings with a record to take: a heap, oldest first.
};

void merge_free(struct merge *merge);

// Passes on the records stamped before `until`, and adds to `*count`. Returns false when a ring
// makes no sense: the program has written over it.
bool merge_drain(struct merge *merge, const struct stamp_clock *clock, uint64_t until,
                 struct interpreter *interpreter, uint64_t *count);

// Whether a ring is stuck at a stamp that has not yet come.
bool merge_has_future_stamp(const struct merge *merge, uint64_t now);
