// Builds a chunk's payload: columns of unsigned numbers, and the texts that some of them name.
// Each byte of a column is stored as a plane of its own, which compresses and decodes well.
#pragma once

#include "base/bytes.h"
#include "base/containers/string_table.h"
#include "trace/model/format.h"
#include "trace/write/file/plane_packer.h"

// Rows are gathered a few at a time, so that their wide values never leave the CPU's first cache.
// The stride is a little more than a power of two, or all columns would compete for its same sets.
enum { TABLE_TILE_ROWS = 128, TABLE_TILE_STRIDE = TABLE_TILE_ROWS + 8, TABLE_WRITER_COLUMNS = 16 };

struct written_column {
    uint64_t first, varying; // Its first value, and the bits in which any other differs from that.
    uint8_t *planes[sizeof(uint64_t)]; // Only those with a varying bit are filled in.
};

struct table_history {
    struct plane_history of_plane[TABLE_WRITER_COLUMNS][sizeof(uint64_t)];
};

struct table_writer {
    uint64_t *tile; // The latest rows, column by column.
    struct written_column columns[TABLE_WRITER_COLUMNS];
    size_t column_count;
    size_t rows;
    struct strings texts;
    size_t text_bytes;
    byte_array payload;
    byte_array text_plane;
    enum chunk_type type; // May be set before the table is finished. Tables of a type are alike.
    ARRAY(struct table_history) histories; // By type.
    struct plane_packer packer;
};

void table_writer_init(struct table_writer *table);
void table_writer_free(struct table_writer *table);

// Moves the latest rows into the planes.
void table_writer_spill(struct table_writer *table);

// `count` is the same for all rows of one table.
static inline void table_writer_add(struct table_writer *table, const uint64_t *row, size_t count) {
    uint64_t *cell = table->tile + table->rows % TABLE_TILE_ROWS;
    table->column_count = count;
#pragma GCC unroll 16
    for (size_t column = 0; column < count; column++)
        cell[column * TABLE_TILE_STRIDE] = row[column];
    if (UNLIKELY(++table->rows % TABLE_TILE_ROWS == 0))
        table_writer_spill(table);
}

// Fills an empty table with one column: how far each value lies above the one before, and 0 first.
void table_writer_add_steps(struct table_writer *table, const uint32_t *values, size_t count);

// The number to store for a text. One longer than TEXT_MAX_BYTES is cut.
uint64_t table_writer_text(struct table_writer *table, const char *text);

// Whether to end the table before adding `rows` more.
bool table_writer_is_full(const struct table_writer *table, size_t rows);

// Leaves the bytes in `payload` and starts the next table.
void table_writer_finish(struct table_writer *table);
