#include "export/escape.h"

#include "base/text/utf8.h"

#include <stdio.h>
#include <string.h>

static const char *finish(byte_array *buffer) {
    array_push(buffer, 0);
    buffer->count--;
    return (const char *)buffer->items;
}

const char *escape_unicode(byte_array *buffer, const char *text) {
    static const char replacement[] = "\xef\xbf\xbd";
    buffer->count = 0;
    while (*text) {
        size_t sound = 0;
        for (size_t length = 1; text[sound] && length; sound += length)
            length = (unsigned char)text[sound] < 0x80 ? 1 : utf8_character_length(text + sound);
        bytes_append(buffer, text, sound);
        text += sound;
        if (*text) {
            bytes_append(buffer, replacement, strlen(replacement));
            text++;
        }
    }
    return finish(buffer);
}

// Beside the two ranges of control characters, XML has no U+FFFE and U+FFFF, and some readers end
// lines at U+2028 and U+2029.
static bool is_plain(const unsigned char *text, size_t length) {
    if (length == 1)
        return *text >= ' ' && *text != 0x7f;
    if (length == 3)
        return !(text[0] == 0xef && text[1] == 0xbf && text[2] >= 0xbe) &&
               !(text[0] == 0xe2 && text[1] == 0x80 && (text[2] | 1) == 0xa9);
    return length && !(text[0] == 0xc2 && text[1] < 0xa0);
}

const char *escape_line(byte_array *buffer, const char *text, const char *reserved) {
    buffer->count = 0;
    const char *unwritten = text;
    while (*text) {
        size_t length = (unsigned char)*text < 0x80 ? 1 : utf8_character_length(text);
        if (is_plain((const unsigned char *)text, length) && !strchr(reserved, *text)) {
            text += length;
            continue;
        }
        char escape[sizeof "\\xff"];
        snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*text);
        bytes_append(buffer, unwritten, (size_t)(text - unwritten));
        bytes_append(buffer, escape, strlen(escape));
        unwritten = ++text;
    }
    bytes_append(buffer, unwritten, (size_t)(text - unwritten));
    return finish(buffer);
}
