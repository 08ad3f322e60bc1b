#include "base/text/utf8.h"

#include <string.h>

// A character's first byte tells its length, and each later one is 10xxxxxx.
enum { LONGEST_CHARACTER = 4, BITS_PER_LATER_BYTE = 6, HIGHEST_CODE_POINT = 0x10ffff };

// Both by length.
static const uint8_t FIRST_BYTE_MARKS[] = {[2] = 0xc0, [3] = 0xe0, [4] = 0xf0};
static const uint32_t LEAST_CODE_POINTS[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

size_t utf8_character_length(const char *text) {
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < FIRST_BYTE_MARKS[2])
        return 0;
    size_t length = 2;
    while (length < LONGEST_CHARACTER && bytes[0] >= FIRST_BYTE_MARKS[length + 1])
        length++;
    uint32_t code_point = (uint32_t)(bytes[0] - FIRST_BYTE_MARKS[length]);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code_point = code_point << BITS_PER_LATER_BYTE | (bytes[i] & 0x3fu);
    }
    bool is_overlong = code_point < LEAST_CODE_POINTS[length];
    if (is_overlong || code_point > HIGHEST_CODE_POINT || unicode_is_surrogate(code_point))
        return 0;
    return length;
}

void utf8_append(byte_array *bytes, uint32_t code_point) {
    size_t length = 1;
    while (length < LONGEST_CHARACTER && code_point >= LEAST_CODE_POINTS[length + 1])
        length++;
    size_t shift = BITS_PER_LATER_BYTE * (length - 1);
    array_push(bytes, (uint8_t)(FIRST_BYTE_MARKS[length] | code_point >> shift));
    while (shift) {
        shift -= BITS_PER_LATER_BYTE;
        array_push(bytes, (uint8_t)(0x80 | (code_point >> shift & 0x3f)));
    }
}

const char *utf8_skip_byte_order_marks(const char *text) {
    while (strncmp(text, UTF8_BYTE_ORDER_MARK, strlen(UTF8_BYTE_ORDER_MARK)) == 0)
        text += strlen(UTF8_BYTE_ORDER_MARK);
    return text;
}
