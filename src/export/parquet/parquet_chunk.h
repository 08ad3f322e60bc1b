// One column of one row group: its pages, and the metadata that describes them.
#pragma once

#include "base/containers/string_table.h"
#include "export/parquet/parquet_encodings.h"
#include "export/parquet/thrift.h"

enum parquet_type {
    PARQUET_INTEGER,   // 64 bits, signed.
    PARQUET_TIMESTAMP, // Microseconds since 1970.
    PARQUET_BOOLEAN,
    PARQUET_TEXT,   // Given as an id of `texts`, which are UTF-8.
    PARQUET_LISTED, // An integer with few values, given as an index of `numbers`.
};

struct parquet_column {
    const char *name;
    enum parquet_type type;
    bool is_optional; // Then a value may be PARQUET_NULL. Not for texts or listed integers.
    const struct strings *texts;
    const u64_array *numbers;
};

// A zeroed one is ready, and reuses its memory.
struct parquet_chunk {
    byte_array pages;

    const struct parquet_column *column;
    size_t rows, nulls;
    size_t dictionary_bytes, unpacked_bytes;
    uint64_t least, most; // As the column's values are given.
    u32_array index_of_id, dictionary;
    byte_array page, packed;
    struct ZSTD_CCtx_s *compressor;
};

void parquet_chunk_free(struct parquet_chunk *chunk);

// Overwrites the values. Fails if a page would be larger than the format allows.
bool parquet_chunk_encode(struct parquet_chunk *chunk, const struct parquet_column *column,
                          uint64_t *values, size_t rows);

// As a ColumnChunk in a list, whose pages lie at the offset.
void parquet_chunk_describe(const struct parquet_chunk *chunk, struct thrift *thrift,
                            uint64_t file_offset);

// As a SchemaElement in a list.
void parquet_column_describe(const struct parquet_column *column, struct thrift *thrift);
