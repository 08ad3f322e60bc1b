// A span whose frees were paired with their blocks apart from the builder, so that most of its
// blocks never were in the live table. An offset is a position, less the span's first.
#pragma once

#include "base/os/workers.h"
#include "trace/model/catalog.h"
#include "trace/model/format.h"

// All that the calls from one place have in common. Ids are the catalog's.
struct paired_origin {
    struct site_id site; // 0 unless it allocates.
    struct stack_id stack;
    struct thread_id thread;
    struct scope_id scope;
    struct call_details details;
};

// Offset 0 is never that of the death of a block that was born in the span.
enum { PAIRED_SURVIVES = 0 };

// Each event passes through these two, so they have only whole members, which one instruction sets.
struct paired_end {
    uint32_t origin;
    uint32_t offset_and_flags; // The offset, above the flags that the death adds to the file's row.
};

enum { PAIRED_FLAG_BITS = 8 };

static inline uint32_t paired_end_offset(struct paired_end end) {
    return end.offset_and_flags >> PAIRED_FLAG_BITS;
}

static inline uint32_t paired_end_flags(struct paired_end end) {
    return end.offset_and_flags % (1 << PAIRED_FLAG_BITS);
}

static inline enum call_form paired_end_form(struct paired_end end) {
    return (enum call_form)(end.offset_and_flags >> BLOCK_FREE_FORM_SHIFT & BLOCK_FREE_FORM_MASK);
}

// The two lowest bits of a birth's flags are its form.
enum { PAIRED_IS_FROM_REALLOC = 4, PAIRED_IS_FIRST_AT_ADDRESS = 8 };

// A block that is born in the span.
struct paired_birth {
    uint64_t address, size;
    uint32_t origin_and_flags;
    uint32_t offset_and_growth;
    struct paired_end end;
};

static inline uint32_t paired_birth_origin(const struct paired_birth *birth) {
    return birth->origin_and_flags >> PAIRED_FLAG_BITS;
}

static inline enum call_form paired_birth_form(const struct paired_birth *birth) {
    return (enum call_form)(birth->origin_and_flags % FORM_COUNT);
}

static inline bool paired_birth_is_from_realloc(const struct paired_birth *birth) {
    return birth->origin_and_flags & PAIRED_IS_FROM_REALLOC;
}

static inline uint32_t paired_birth_offset(const struct paired_birth *birth) {
    return birth->offset_and_growth >> PAIRED_FLAG_BITS;
}

// It starts as 0, and is set at most once.
static inline uint8_t paired_birth_growth(const struct paired_birth *birth) {
    return (uint8_t)birth->offset_and_growth;
}

static inline bool paired_birth_survives(const struct paired_birth *birth) {
    return birth->end.offset_and_flags == PAIRED_SURVIVES;
}

struct paired_span {
    uint64_t first_tick;
    u32_array ticks; // By offset, and counted from the first.
    ARRAY(struct paired_origin) origins;
    ARRAY(struct paired_birth) births;
    u32_array locals, survivors; // Places in `births`: those that die in the span, and the others.
    // The older blocks that die in it, in the order of their deaths.
    ARRAY(struct block) older_blocks;
    ARRAY(struct paired_end) older_ends;

    // The writer leaves the tables of blocks to these, and goes on. It then borrows the span until
    // it clears the flag. With NULL, it writes them at once.
    struct workers *workers;
    bool is_borrowed;
    uint64_t encoding_cpu_ns;
};

static inline void paired_span_free(struct paired_span *span) {
    array_free(&span->ticks);
    array_free(&span->origins);
    array_free(&span->births);
    array_free(&span->locals);
    array_free(&span->survivors);
    array_free(&span->older_blocks);
    array_free(&span->older_ends);
}

static inline uint64_t paired_span_tick(const struct paired_span *span, size_t offset) {
    return span->first_tick + span->ticks.items[offset];
}
