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

// 0 for what is to be escaped. XML has no U+FFFE and U+FFFF.
static size_t plain_length(const char *text) {
    if (ascii_is_printable(*text))
        return 1;
    uint32_t code_point;
    size_t length = utf8_read(text, &code_point);
    return unicode_is_control(code_point) || code_point == 0xfffe || code_point == 0xffff ? 0
                                                                                          : length;
}

static void append_escape(byte_array *buffer, char byte) {
    char escape[sizeof "\\xff"];
    snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)byte);
    bytes_append(buffer, escape, strlen(escape));
}

const char *escape_cell(byte_array *buffer, const char *text) {
    buffer->count = 0;
    while (*text) {
        size_t plain = 0;
        while (ascii_is_printable(text[plain]))
            plain++;
        bytes_append(buffer, text, plain);
        text += plain;
        if (!*text)
            break;
        uint32_t code_point;
        size_t length = utf8_read(text, &code_point);
        bool is_layout = *text == '\t' || *text == '\n' || (*text == '\r' && text[1] == '\n');
        if (is_layout || !unicode_is_control(code_point))
            utf8_append(buffer, code_point);
        else
            for (size_t i = 0; i < length; i++)
                append_escape(buffer, text[i]);
        text += length ? length : 1;
    }
    return finish(buffer);
}

const char *escape_line(byte_array *buffer, const char *text, const char *reserved) {
    buffer->count = 0;
    const char *unwritten = text;
    while (*text) {
        size_t length = plain_length(text);
        if (length && !strchr(reserved, *text)) {
            text += length;
            continue;
        }
        bytes_append(buffer, unwritten, (size_t)(text - unwritten));
        append_escape(buffer, *text);
        unwritten = ++text;
    }
    bytes_append(buffer, unwritten, (size_t)(text - unwritten));
    return finish(buffer);
}
