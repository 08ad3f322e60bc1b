// As much of the protocol buffers encoding as pprof needs.
#pragma once

#include "base/bytes.h"

// Zero is every field's default, and is left out.
static inline void protobuf_number(byte_array *message, unsigned field, uint64_t value) {
    if (!value)
        return;
    bytes_append_varint(message, field << 3);
    bytes_append_varint(message, value);
}

// Appends a text, a packed list or a message, and empties it for the next.
static inline void protobuf_nest(byte_array *message, unsigned field, byte_array *part) {
    enum { LENGTH_DELIMITED = 2 };
    bytes_append_varint(message, field << 3 | LENGTH_DELIMITED);
    bytes_append_varint(message, part->count);
    bytes_append(message, part->items, part->count);
    part->count = 0;
}
