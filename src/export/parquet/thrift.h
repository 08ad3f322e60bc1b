// Thrift's compact protocol, in which Parquet describes its pages and its files.
// Fields must be written in rising order, less than 16 apart. Field 0 is an element of a list.
#pragma once

#include "base/bytes.h"

enum thrift_type {
    THRIFT_I32 = 5,
    THRIFT_I64,
    THRIFT_BINARY = 8,
    THRIFT_LIST,
    THRIFT_STRUCT = 12,
};

enum { THRIFT_MOST_DEPTH = 8 };

// Set `out`; the rest starts as zeros.
struct thrift {
    byte_array *out;
    unsigned last_field[THRIFT_MOST_DEPTH];
    size_t depth;
};

void thrift_begin_struct(struct thrift *thrift, unsigned field);
void thrift_end_struct(struct thrift *thrift);
// Its elements follow.
void thrift_list(struct thrift *thrift, unsigned field, enum thrift_type elements, size_t count);

void thrift_i32(struct thrift *thrift, unsigned field, uint64_t value);
void thrift_i64(struct thrift *thrift, unsigned field, uint64_t value);
void thrift_binary(struct thrift *thrift, unsigned field, const void *data, size_t size);
void thrift_text(struct thrift *thrift, unsigned field, const char *text);
