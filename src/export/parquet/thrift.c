#include "export/parquet/thrift.h"

#include <assert.h>
#include <string.h>

enum { NIBBLE_MAX = 15 };

static void begin_field(struct thrift *thrift, unsigned field, enum thrift_type type) {
    if (!field)
        return;
    unsigned *last = &thrift->last_field[thrift->depth];
    assert(field > *last && field - *last <= NIBBLE_MAX);
    array_push(thrift->out, (uint8_t)((field - *last) << 4 | type));
    *last = field;
}

void thrift_begin_struct(struct thrift *thrift, unsigned field) {
    begin_field(thrift, field, THRIFT_STRUCT);
    assert(thrift->depth + 1 < THRIFT_MOST_DEPTH);
    thrift->last_field[++thrift->depth] = 0;
}

void thrift_end_struct(struct thrift *thrift) {
    array_push(thrift->out, 0);
    thrift->depth--;
}

void thrift_list(struct thrift *thrift, unsigned field, enum thrift_type elements, size_t count) {
    begin_field(thrift, field, THRIFT_LIST);
    array_push(thrift->out, (uint8_t)(min_u64(count, NIBBLE_MAX) << 4 | elements));
    if (count >= NIBBLE_MAX)
        bytes_append_varint(thrift->out, count);
}

void thrift_i32(struct thrift *thrift, unsigned field, uint64_t value) {
    begin_field(thrift, field, THRIFT_I32);
    bytes_append_varint(thrift->out, zigzag_encode(value));
}

void thrift_i64(struct thrift *thrift, unsigned field, uint64_t value) {
    begin_field(thrift, field, THRIFT_I64);
    bytes_append_varint(thrift->out, zigzag_encode(value));
}

void thrift_binary(struct thrift *thrift, unsigned field, const void *data, size_t size) {
    begin_field(thrift, field, THRIFT_BINARY);
    bytes_append_varint(thrift->out, size);
    bytes_append(thrift->out, data, size);
}

void thrift_text(struct thrift *thrift, unsigned field, const char *text) {
    thrift_binary(thrift, field, text, strlen(text));
}
