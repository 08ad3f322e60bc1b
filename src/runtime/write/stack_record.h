// A record whose stack is still to be found.
#pragma once

#include "runtime/write/ring_writer.h"

enum { STACK_RECORD_MOST_FIELD_WORDS = 3 };

// A record up to its stack. The header has the length without any frames, and no `keep`.
struct stack_record {
    uint64_t header;
    uint64_t stamp;
    uint64_t fields[STACK_RECORD_MOST_FIELD_WORDS];
};

// Writes all but the frames, and returns where those go, or NULL when there is no room. With no
// record it begins a WIRE_STACK, for the outer part of a stack that is too long for one.
ALWAYS_INLINE uint64_t *stack_record_begin(struct ring_writer *writer,
                                           const struct stack_record *record, size_t keep,
                                           size_t frame_count, uint64_t stamp) {
    uint64_t header = record ? record->header : wire_header(WIRE_STACK, WIRE_HEADER_WORDS, 0);
    // All the fields are copied, whatever the kind, since a branch on that would be mispredicted.
    size_t most_words = WIRE_HEADER_WORDS + STACK_RECORD_MOST_FIELD_WORDS + frame_count;
    uint64_t *start = ring_writer_reserve(writer, most_words, RECORD_MAY_DROP);
    if (UNLIKELY(!start))
        return NULL;
    start[0] = header + wire_header(0, frame_count, keep);
    start[WIRE_STAMP_WORD] = stamp;
    for (size_t i = 0; record && i < STACK_RECORD_MOST_FIELD_WORDS; i++)
        start[WIRE_HEADER_WORDS + i] = record->fields[i];
    return start + wire_header_words(header);
}
