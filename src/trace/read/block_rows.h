// One table of blocks, decoded only as far as it is asked for. Decoded ids are in range, and
// positions lie where the table's type says. A zeroed struct is ready, and reuses its memory.
#pragma once

#include "trace/model/weight.h"
#include "trace/read/span_times.h"

// Sets of columns.
enum {
    WANT_BIRTH = 1 << BLOCK_BIRTH,
    WANT_DEATH = 1 << BLOCK_DEATH, // POSITION_NEVER in a table that does not know.
    WANT_SIZE = 1 << BLOCK_SIZE,
    WANT_ADDRESS = 1 << BLOCK_ADDRESS,
    WANT_SITE = 1 << BLOCK_SITE,
    WANT_THREAD = 1 << BLOCK_THREAD,
    WANT_SCOPE = 1 << BLOCK_SCOPE,
    WANT_FLAGS = 1 << BLOCK_FLAGS,
    WANT_GROWTH = 1 << BLOCK_GROWTH,
    WANT_BIRTH_TIME = 1 << BLOCK_BIRTH_TIME, // In nanoseconds.
    WANT_FREE_STACK = 1 << BLOCK_FREE_STACK,
    WANT_FREE_THREAD = 1 << BLOCK_FREE_THREAD,
    WANT_DEATH_TIME = 1 << BLOCK_COLUMNS, // Not a column: it comes from the span's times.
    WANT_TYPE = 2 << BLOCK_COLUMNS,       // Nor is this: it has a scan call block_types_load().

    WANT_ABOUT_DEATH = WANT_DEATH | WANT_FREE_STACK | WANT_FREE_THREAD | WANT_DEATH_TIME,
    WANT_BLOCK = WANT_BIRTH | WANT_SIZE | WANT_ADDRESS | WANT_SITE | WANT_THREAD | WANT_SCOPE |
                 WANT_FLAGS | WANT_GROWTH | WANT_BIRTH_TIME,
    WANT_EVERYTHING = WANT_BLOCK | WANT_ABOUT_DEATH,
};

struct block_rows {
    const struct trace *trace;
    struct table table;
    struct span_times times;
    size_t count;
    unsigned decoded;
    u32_array last_free_stack;
};

void block_rows_free(struct block_rows *rows);

// With no chunk, there are no rows.
bool block_rows_load(struct block_rows *rows, const struct trace *trace, const struct chunk *chunk,
                     struct error *err);
bool block_rows_decode(struct block_rows *rows, unsigned wanted, struct error *err);

static inline const uint64_t *block_rows_column(const struct block_rows *rows,
                                                enum block_column column) {
    return rows->table.columns[column].items;
}

// Each of these needs its column.
static inline struct site_id block_rows_site(const struct block_rows *rows, size_t row) {
    return (struct site_id){(uint32_t)block_rows_column(rows, BLOCK_SITE)[row]};
}

static inline struct thread_id block_rows_thread(const struct block_rows *rows, size_t row) {
    return (struct thread_id){(uint32_t)block_rows_column(rows, BLOCK_THREAD)[row]};
}

static inline struct scope_id block_rows_scope(const struct block_rows *rows, size_t row) {
    return (struct scope_id){(uint32_t)block_rows_column(rows, BLOCK_SCOPE)[row]};
}

// Needs WANT_SIZE. What the block counts for in a total.
static inline struct amount block_rows_weight(const struct block_rows *rows, size_t row) {
    uint64_t size = block_rows_column(rows, BLOCK_SIZE)[row];
    uint64_t sample_bytes = catalog_sample_bytes(&rows->trace->catalog);
    return UNLIKELY(sample_bytes)
               ? weight_estimate(sample_bytes, size, block_rows_column(rows, BLOCK_BIRTH)[row])
               : (struct amount){.bytes = size, .count = 1};
}

// Needs WANT_DEATH_TIME. The trace's end for a block that never dies.
uint64_t block_rows_death_ns(const struct block_rows *rows, size_t row);
// Needs WANT_BLOCK.
struct block block_rows_block(const struct block_rows *rows, size_t row);
// Needs WANT_EVERYTHING.
struct death block_rows_death(const struct block_rows *rows, size_t row);
