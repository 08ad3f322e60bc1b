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

// Whether a terminal or an editor would act on it and not show it: it can move the cursor, start an
// escape sequence, or change the direction of the text around it.
bool unicode_is_control(uint32_t code_point);

static inline bool ascii_is_printable(char byte) {
    return (unsigned char)byte >= ' ' && (unsigned char)byte <= '~';
}

// The length of the well-formed character that starts here, or 0 if there is none.
size_t utf8_character_length(const char *text);
// The same, and gives the character, or U+FFFD if there is none.
size_t utf8_read(const char *text, uint32_t *character);
// The same, but also 0 for a control character.
size_t utf8_printable_length(const char *text);
void utf8_append(byte_array *bytes, uint32_t code_point);

// There may be several, since some tools add one each time that they save a file.
const char *utf8_skip_byte_order_marks(const char *text);
