// Reads a chunk's payload, a column at a time. A zeroed table is ready to load, and reuses its
// memory from one chunk to the next. One thread at a time.
#pragma once

#include "trace/model/chunk.h"

struct table {
    struct chunk chunk;
    size_t column_count;
    struct cursor text_start;
    struct cursor column_starts[TABLE_MAX_COLUMNS];
    u64_array columns[TABLE_MAX_COLUMNS]; // Those decoded so far.
    text_array texts;
    byte_array file_bytes, text_bytes, plane;
    struct ZSTD_DCtx_s *decompressor;
};

void table_free(struct table *table);

bool table_load(struct table *table, struct source *source, const struct chunk *chunk,
                struct error *err);

// Into table->columns[column]. A column that the chunk lacks is all zeros.
bool table_decode(struct table *table, size_t column, struct error *err);

// Loads the chunk, and decodes its texts and its first `column_count` columns.
bool table_load_all(struct table *table, struct source *source, const struct chunk *chunk,
                    size_t column_count, struct error *err);

static inline uint64_t table_value(const struct table *table, size_t row, size_t column) {
    return table->columns[column].items[row];
}

// After table_load_all(). "" when the value names no text. Valid until the next load.
const char *table_text(const struct table *table, size_t row, size_t column);
