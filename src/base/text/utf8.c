#include "base/text/utf8.h"

#include <stdint.h>

size_t utf8_character_length(const char *text) {
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] < 0xc0 ? 0 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0xffu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fu);
    }
    int is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least_code[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}
