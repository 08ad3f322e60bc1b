// Builds a chunk's payload: columns of unsigned numbers, and the texts that some of them name.
// Each byte of a column is stored as a plane of its own, which compresses and decodes well.
#pragma once

#include "base/bytes.h"
#include "base/string_table.h"
#include "trace/format.h"

// A little more than a power of two, or all columns would compete for the same cache sets.
enum { TABLE_COLUMN_STRIDE = TABLE_MAX_ROWS + 40 };

struct table_writer {
    uint64_t *values; // Column by column.
    size_t column_count;
    size_t rows;
    struct strings texts;
    size_t text_bytes;
    byte_array payload;
    byte_array plane, packed;
    struct ZSTD_CCtx_s *compressor;
};

void table_writer_init(struct table_writer *table);
void table_writer_free(struct table_writer *table);

// `count` is the same for all rows of one table.
static inline void table_writer_add(struct table_writer *table, const uint64_t *row, size_t count) {
    uint64_t *cell = table->values + table->rows++;
    table->column_count = count;
#pragma GCC unroll 16
    for (size_t column = 0; column < count; column++)
        cell[column * TABLE_COLUMN_STRIDE] = row[column];
}

// The number to store for a text. One longer than TEXT_MAX_BYTES is cut.
uint64_t table_writer_text(struct table_writer *table, const char *text);

// Whether to end the table before adding `rows` more.
bool table_writer_is_full(const struct table_writer *table, size_t rows);

// Leaves the bytes in `payload` and starts the next table.
void table_writer_finish(struct table_writer *table);
