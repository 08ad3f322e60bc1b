#include "base/bytes.h"

#include <string.h>

void bytes_append(byte_array *bytes, const void *data, size_t size) {
    if (size == 0)
        return;
    array_reserve(bytes, bytes->count + size);
    memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
}

void bytes_append_fixed(byte_array *bytes, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++)
        array_push(bytes, (uint8_t)(value >> 8 * i));
}

void bytes_append_varint(byte_array *bytes, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        array_push(bytes, (uint8_t)(value | 0x80));
    array_push(bytes, (uint8_t)value);
}

const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size) {
    cursor->failed |= size > cursor->left;
    if (cursor->failed)
        return NULL;
    const uint8_t *start = cursor->position;
    cursor->position += size;
    cursor->left -= size;
    return start;
}

uint64_t cursor_fixed(struct cursor *cursor, size_t size) {
    const uint8_t *data = cursor_bytes(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; data && i < size; i++)
        value |= (uint64_t)data[i] << 8 * i;
    return value;
}

uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_fixed(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}
