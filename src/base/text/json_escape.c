#include "base/text/json_escape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEX_DIGIT_COUNT = 4,
    UNIT_ESCAPE_LENGTH = 2 + HEX_DIGIT_COUNT,
    // In UTF-16 a high and a low surrogate carry ten bits each of a code point above U+FFFF.
    FIRST_HIGH_SURROGATE = 0xd800,
    FIRST_LOW_SURROGATE = 0xdc00,
    SURROGATE_VALUES = 1 << 10,
    FIRST_PAIRED_CODE_POINT = 0x10000,
};

// A backslash, a `u`, and a code unit of UTF-16 in hex.
static bool read_code_unit(const char *text, uint32_t *unit) {
    if (text[0] != '\\' || text[1] != 'u')
        return false;
    char digits[HEX_DIGIT_COUNT + 1] = "";
    memcpy(digits, text + 2, strnlen(text + 2, HEX_DIGIT_COUNT));
    if (strspn(digits, "0123456789abcdefABCDEF") != HEX_DIGIT_COUNT)
        return false;
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

static bool is_surrogate_from(uint32_t first, uint32_t unit) {
    return unit >= first && unit < first + SURROGATE_VALUES;
}

size_t json_escape_read(const char *text, uint32_t *code_point) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = text[1] ? strchr(letters, text[1]) : NULL;
    if (letter) {
        *code_point = (unsigned char)meanings[letter - letters];
        return 2;
    }
    uint32_t first, second;
    if (!read_code_unit(text, &first))
        return 0;
    if (is_surrogate_from(FIRST_HIGH_SURROGATE, first) &&
        read_code_unit(text + UNIT_ESCAPE_LENGTH, &second) &&
        is_surrogate_from(FIRST_LOW_SURROGATE, second)) {
        *code_point = FIRST_PAIRED_CODE_POINT + (first - FIRST_HIGH_SURROGATE) * SURROGATE_VALUES +
                      (second - FIRST_LOW_SURROGATE);
        return 2 * (size_t)UNIT_ESCAPE_LENGTH;
    }
    *code_point = first;
    return UNIT_ESCAPE_LENGTH;
}

void json_escape_write(FILE *out, uint32_t code_point) {
    if (code_point == '"' || code_point == '\\')
        fprintf(out, "\\%c", (int)code_point);
    else
        fprintf(out, "\\u%04" PRIx32, code_point);
}
