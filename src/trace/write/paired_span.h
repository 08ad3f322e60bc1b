// A span whose frees were paired with their blocks apart from the builder, so that most of its
// blocks never were in the live table. An offset is a position, less the span's first.
#pragma once

#include "base/os/workers.h"
#include "trace/model/catalog.h"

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

struct paired_end {
    uint32_t origin;
    uint32_t offset : 30, is_by_realloc : 1, is_temporary : 1;
};

// A block that is born in the span.
struct paired_birth {
    uint64_t address, size;
    uint32_t origin;
    uint32_t offset : 22;
    uint32_t is_first_at_address : 1; // In the span.
    uint32_t is_from_realloc : 1, growth : 8;
    struct paired_end end;
};

// Of an older block.
struct paired_death {
    struct block block;
    struct paired_end end;
};

struct paired_span {
    uint64_t first_tick;
    u32_array ticks; // By offset, and counted from the first.
    ARRAY(struct paired_origin) origins;
    ARRAY(struct paired_birth) births;
    u32_array survivors; // Places in `births`.
    ARRAY(struct paired_death) deaths;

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
    array_free(&span->survivors);
    array_free(&span->deaths);
}

static inline uint64_t paired_span_tick(const struct paired_span *span, size_t offset) {
    return span->first_tick + span->ticks.items[offset];
}
