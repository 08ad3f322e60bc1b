#include "base/text/encoding.h"

#include "base/text/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

struct encoding {
    const char *name;
    const char *mark;
    size_t unit_bytes; // Also the length of the mark, except in UTF-8.
};

static const struct encoding UTF8 = {.name = "UTF-8", .unit_bytes = 1};

// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first.
static const struct encoding WIDE_ENCODINGS[] = {
    {.name = "UTF-32LE", .mark = "\xff\xfe\0\0", .unit_bytes = 4},
    {.name = "UTF-32BE", .mark = "\0\0\xfe\xff", .unit_bytes = 4},
    {.name = "UTF-16LE", .mark = "\xff\xfe", .unit_bytes = 2},
    {.name = "UTF-16BE", .mark = "\xfe\xff", .unit_bytes = 2},
};

static const struct encoding *encoding_of(const void *bytes, size_t size) {
    for (size_t i = 0; i < COUNT_OF(WIDE_ENCODINGS); i++) {
        const struct encoding *encoding = &WIDE_ENCODINGS[i];
        if (size >= encoding->unit_bytes &&
            memcmp(bytes, encoding->mark, encoding->unit_bytes) == 0)
            return encoding;
    }
    return &UTF8;
}

struct conversion {
    const struct encoding *encoding;
    bool skips_broken_characters;
    char *unread;
    size_t unread_bytes; // Afterwards not 0 if it stopped at a broken character.
};

// Into an empty array. It fails only if the system lacks the encoding.
static bool convert(struct conversion *conversion, byte_array *utf8, struct error *err) {
    iconv_t converter = iconv_open("UTF-8", conversion->encoding->name);
    if ((intptr_t)converter == -1)
        return error_from_errno(err, "cannot read %s here", conversion->encoding->name);
    // At worst, two bytes of UTF-16 become three.
    array_reserve(utf8, conversion->unread_bytes + conversion->unread_bytes / 2 + 1);
    char *out = (char *)utf8->items;
    size_t room = utf8->capacity;
    while (iconv(converter, &conversion->unread, &conversion->unread_bytes, &out, &room) ==
               (size_t)-1 &&
           errno == EILSEQ && conversion->skips_broken_characters) {
        conversion->unread += conversion->encoding->unit_bytes;
        conversion->unread_bytes -= conversion->encoding->unit_bytes;
    }
    iconv_close(converter);
    utf8->count = utf8->capacity - room;
    return true;
}

char *text_decode(const char *bytes, size_t size, struct error *err) {
    struct conversion conversion = {
        .encoding = encoding_of(bytes, size), .unread = (char *)bytes, .unread_bytes = size};
    CLEANUP(array_cleanup) byte_array utf8 = {0};
    if (!convert(&conversion, &utf8, err))
        return NULL;
    size_t length = utf8.count;
    array_push(&utf8, 0);
    const char *text = (const char *)utf8.items;
    bool has_zero_byte = strlen(text) < length;
    if (!conversion.unread_bytes && !has_zero_byte)
        return memory_copy_text(utf8_skip_byte_order_marks(text));

    size_t line = 1;
    for (const char *at = text; *at; at++)
        line += *at == '\n';
    error_set(err, "line %zu: it is not %s text", line, conversion.encoding->name);
    error_add_hint(err, ENCODING_REMEDY);
    return NULL;
}

bool text_decode_log(byte_array *bytes, struct error *err) {
    struct conversion conversion = {.encoding = encoding_of(bytes->items, bytes->count),
                                    .skips_broken_characters = true,
                                    .unread = (char *)bytes->items,
                                    .unread_bytes = bytes->count};
    if (conversion.encoding == &UTF8)
        return true;
    byte_array utf8 = {0};
    if (!convert(&conversion, &utf8, err))
        return false;
    array_free(bytes);
    *bytes = utf8;
    return true;
}
