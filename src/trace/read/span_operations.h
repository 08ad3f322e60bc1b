// One span's operations in their order, put together from its three tables of blocks.
// A zeroed struct is ready, and reuses its memory.
#pragma once

#include "trace/read/block_rows.h"

// Blocks that are born and die in the span, those that outlive it, and older ones that die in it.
enum span_table { SPAN_LOCAL, SPAN_BIRTHS, SPAN_DEATHS, SPAN_TABLES };

struct operation {
    uint32_t row : 29;
    uint32_t table : 2;
    uint32_t is_death : 1;
};

struct span_operations {
    struct block_rows tables[SPAN_TABLES];
    ARRAY(struct operation) order;
};

void span_operations_free(struct span_operations *operations);

// Loads the tables and decodes the wanted columns, but leaves `order` empty.
bool span_operations_load_tables(struct span_operations *operations, const struct trace *trace,
                                 size_t span, unsigned wanted, struct error *err);
bool span_operations_load(struct span_operations *operations, const struct trace *trace,
                          size_t span, unsigned wanted, struct error *err);

// Needs WANT_FLAGS. A birth counts as DEATH_BY_FREE.
static inline enum death_cause span_operations_cause(const struct span_operations *operations,
                                                     struct operation operation) {
    const struct block_rows *rows = &operations->tables[operation.table];
    uint64_t flags = operation.is_death ? block_rows_column(rows, BLOCK_FLAGS)[operation.row] : 0;
    return (enum death_cause)(flags >> BLOCK_CAUSE_SHIFT & BLOCK_CAUSE_MASK);
}

// A realloc's death, and one that no call caused, is not an event.
static inline bool span_operations_is_event(const struct span_operations *operations,
                                            struct operation operation) {
    return span_operations_cause(operations, operation) == DEATH_BY_FREE;
}
