// How Parquet lays out the values of a page. Each function appends to `out`.
//
// Bit widths are rounded up to whole bytes: zstd then finds more, and packing is only copying.
#pragma once

#include "base/bytes.h"

enum parquet_encoding {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_RLE_DICTIONARY = 8,
};

#define PARQUET_NULL UINT64_MAX

// The definition levels of an optional column. Moves the other values together, and counts them.
size_t parquet_encode_nulls(byte_array *out, uint64_t *values, size_t count);

void parquet_encode_deltas(byte_array *out, const uint64_t *values, size_t count);
void parquet_encode_booleans(byte_array *out, const uint64_t *values, size_t count);
// Indices into a dictionary of `entries`.
void parquet_encode_indices(byte_array *out, const uint64_t *values, size_t count, size_t entries);
