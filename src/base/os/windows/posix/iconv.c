// One character at a time, since Windows does not say where a text is broken.
#include "base/os/windows/win32.h"

#include <iconv.h>

enum { MOST_CHARACTER_BYTES = 4, FIRST_PAIRED = 0x10000, SURROGATE_BITS = 10 };

struct unicode_form {
    const char *name;
    size_t unit_bytes;
    bool is_big_endian;
};

static const struct unicode_form FORMS[] = {
    {.name = "UTF-8", .unit_bytes = 1},
    {.name = "UTF-16LE", .unit_bytes = 2},
    {.name = "UTF-16BE", .unit_bytes = 2, .is_big_endian = true},
    {.name = "UTF-32LE", .unit_bytes = 4},
    {.name = "UTF-32BE", .unit_bytes = 4, .is_big_endian = true},
};

iconv_t iconv_open(const char *to, const char *from) {
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        if (strcmp(to, "UTF-8") == 0 && strcmp(from, FORMS[i].name) == 0)
            return &FORMS[i];
    errno = EINVAL;
    return (iconv_t)-1;
}

int iconv_close(iconv_t form) {
    (void)form;
    return 0;
}

static uint32_t unit_at(iconv_t form, const char *bytes) {
    uint32_t unit = 0;
    for (size_t i = 0; i < form->unit_bytes; i++)
        unit = unit << 8 | (uint8_t)bytes[form->is_big_endian ? i : form->unit_bytes - 1 - i];
    return unit;
}

static size_t character_bytes(iconv_t form, uint32_t first_unit) {
    if (form->unit_bytes == 1)
        return first_unit >= 0xF0 ? 4 : first_unit >= 0xE0 ? 3 : first_unit >= 0xC0 ? 2 : 1;
    return form->unit_bytes == 2 && !IS_HIGH_SURROGATE(first_unit) ? 2 : 4;
}

// Returns how many units of UTF-16 it is, or 0 if it is broken.
static int widen_character(iconv_t form, const char *bytes, size_t size, wchar_t wide[2]) {
    if (form->unit_bytes == 1)
        return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, bytes, (int)size, wide, 2);
    uint32_t first = unit_at(form, bytes);
    if (first >= FIRST_PAIRED) {
        first -= FIRST_PAIRED;
        wide[0] = (wchar_t)(HIGH_SURROGATE_START + (first >> SURROGATE_BITS));
        wide[1] = (wchar_t)(LOW_SURROGATE_START + first % (1 << SURROGATE_BITS));
        return first >> 2 * SURROGATE_BITS ? 0 : 2;
    }
    wide[0] = (wchar_t)first;
    if (size == form->unit_bytes)
        return 1;
    wide[1] = (wchar_t)unit_at(form, bytes + form->unit_bytes);
    return 2;
}

static size_t stop_with(int cause) {
    errno = cause;
    return (size_t)-1;
}

size_t iconv(iconv_t form, char **in, size_t *in_left, char **out, size_t *out_left) {
    while (*in_left) {
        if (*in_left < form->unit_bytes)
            return stop_with(EINVAL);
        size_t size = character_bytes(form, unit_at(form, *in));
        if (*in_left < size)
            return stop_with(EINVAL);
        wchar_t wide[2];
        char utf8[MOST_CHARACTER_BYTES];
        int count = widen_character(form, *in, size, wide);
        size_t length = (size_t)WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, count,
                                                    utf8, sizeof utf8, NULL, NULL);
        if (length == 0 || length > *out_left)
            return stop_with(length ? E2BIG : EILSEQ);
        memcpy(*out, utf8, length);
        *in += size;
        *in_left -= size;
        *out += length;
        *out_left -= length;
    }
    return 0;
}
