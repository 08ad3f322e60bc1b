// UTF-8. Text from a traced program is any bytes, and output must be valid.
#pragma once

#include "base/bytes.h"

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"
#define UTF8_NO_BREAK_SPACE "\xc2\xa0"

enum { UNICODE_REPLACEMENT_CHARACTER = 0xfffd };

// Half of a pair in UTF-16, and no character by itself.
static inline bool unicode_is_surrogate(uint32_t code_point) {
    return code_point >= 0xd800 && code_point <= 0xdfff;
}

// The length of the well-formed character that starts here, or 0 if there is none.
size_t utf8_character_length(const char *text);
void utf8_append(byte_array *bytes, uint32_t code_point);

// There may be several, since some tools add one each time that they save a file.
const char *utf8_skip_byte_order_marks(const char *text);
