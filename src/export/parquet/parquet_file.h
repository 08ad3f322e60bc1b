// Writes one flat table as a Parquet file, a row group at a time.
#pragma once

#include "base/error.h"
#include "export/parquet/parquet_chunk.h"

enum { PARQUET_MOST_COLUMNS = 20, PARQUET_GROUP_ROWS = 1 << 18 };

// It starts as zeros.
struct parquet_file {
    char *path;
    int fd;
    const struct parquet_column *columns; // Borrowed.
    size_t column_count;

    u64_array values[PARQUET_MOST_COLUMNS]; // Of the row group being gathered.
    size_t pending_rows;
    struct parquet_chunk chunks[PARQUET_MOST_COLUMNS];
    uint64_t file_bytes, rows;
    size_t group_count;
    byte_array groups; // Their descriptions, for the footer.
};

// Call parquet_free() whatever this returns.
bool parquet_create(struct parquet_file *file, const char *path,
                    const struct parquet_column *columns, size_t column_count, struct error *err);
bool parquet_close(struct parquet_file *file, struct error *err);
void parquet_free(struct parquet_file *file);

// `values` has one for each column.
bool parquet_add_row(struct parquet_file *file, const uint64_t *values, struct error *err);

// Or many rows, a column at a time. This makes room for up to `wanted`, and says for how many.
size_t parquet_reserve(struct parquet_file *file, size_t wanted);

static inline uint64_t *parquet_room(struct parquet_file *file, size_t column) {
    return file->values[column].items + file->pending_rows;
}

bool parquet_add_reserved(struct parquet_file *file, size_t rows, struct error *err);
