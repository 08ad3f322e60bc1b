#include "analysis/objects/micropython/scanner.h"

#include "base/text/utf8.h"

#include <ctype.h>
#include <string.h>

enum { ESCAPE = 0x1b };

// The dumper prints this in the middle of its output.
static const char STRAY_LINE[] = "===== pointer to tail???";

// One more than each hex digit's value.
static const uint8_t HEX_DIGITS[256] = {['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
                                        ['a'] = 11, 12, 13, 14, 15, 16,              //
                                        ['A'] = 11, 12, 13, 14, 15, 16};

void scanner_free(struct scanner *scanner) {
    array_free(&scanner->spelled);
}

static const char *after_colours(const char *at) {
    while (at[0] == ESCAPE && at[1] == '[') {
        at += 2 + strspn(at + 2, "0123456789;:?");
        at += isalpha((unsigned char)*at) != 0;
    }
    return at;
}

static const char *after_blanks(const char *at) {
    while (*(at = after_colours(at)) == ' ' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

// A run of digits or of letters, or one other character.
static const char *after_piece(const char *at) {
    int (*is_alike)(int) = isdigit((unsigned char)*at) ? isdigit : isalpha;
    const char *end = at;
    while (is_alike((unsigned char)*end))
        end++;
    return end + (end == at);
}

static bool are_alike(char a, char b) {
    return a == b || (isdigit((unsigned char)a) && isdigit((unsigned char)b)) ||
           (isalpha((unsigned char)a) && isalpha((unsigned char)b));
}

void scanner_skip_stamp(struct scanner *scanner) {
    const char *model = scanner->stamp.start, *model_end = model + scanner->stamp.length;
    const char *at = scanner->at;
    for (const char *piece; (piece = after_blanks(model)) < model_end; model = after_piece(piece)) {
        at = after_blanks(at);
        if (at >= scanner->end || !are_alike(*piece, *at))
            return;
        at = after_piece(at);
    }
    // Further spaces may belong to a name that has a line break in it.
    while ((model = after_colours(model)) < model_end && *after_colours(at) == *model++)
        at = after_colours(at) + 1;
    scanner->at = at < scanner->end ? at : scanner->end;
}

void scanner_skip_noise(struct scanner *scanner) {
    while (scanner->at < scanner->end) {
        char next = *scanner->at;
        if (next == '\n') {
            scanner->at++;
            if (scanner->stamp.length)
                scanner_skip_stamp(scanner);
        } else if (next == ' ' || next == '\r' || next == '\t' || next == '\0') {
            scanner->at++;
        } else if (next == ESCAPE && scanner->at[1] == '[') {
            scanner->at = after_colours(scanner->at);
        } else if (next == '=' && strncmp(scanner->at, STRAY_LINE, strlen(STRAY_LINE)) == 0) {
            scanner->at += strlen(STRAY_LINE);
        } else {
            return;
        }
    }
    scanner->at = scanner->end;
}

bool scanner_take_word(struct scanner *scanner, const char *word) {
    if (scanner_peek(scanner) != *word || strncmp(scanner->at, word, strlen(word)) != 0)
        return false;
    scanner->at += strlen(word);
    return true;
}

static bool read_hex(const char *text, size_t count, uint64_t *value) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned digit = HEX_DIGITS[(unsigned char)text[i]];
        if (!digit)
            return false;
        sum = sum << 4 | (digit - 1);
    }
    *value = sum;
    return true;
}

static void append_character(byte_array *bytes, uint64_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    array_push(bytes, (uint8_t)(leads[more] | code >> 6 * more));
    while (more--)
        array_push(bytes, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
}

// After the backslash. One that starts no escape stands for itself.
static void spell_escape(struct scanner *scanner) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *at = scanner->at, *letter = *at ? strchr(letters, *at) : NULL;
    uint64_t code, low;
    if (*at == 'u' && read_hex(at + 1, 4, &code)) {
        scanner->at += 5;
        if (code >> 10 == 0xd800 >> 10 && at[5] == '\\' && at[6] == 'u' &&
            read_hex(at + 7, 4, &low) && low >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            scanner->at += 6;
        }
        append_character(&scanner->spelled, code);
    } else {
        array_push(&scanner->spelled, (uint8_t)(letter ? meanings[letter - letters] : '\\'));
        scanner->at += letter != NULL;
    }
}

static void spell_character(struct scanner *scanner) {
    char next = *scanner->at++;
    if (next != '\r' || *scanner->at != '\n')
        array_push(&scanner->spelled, (uint8_t)next);
    if (next == '\n' && scanner->stamp.length)
        scanner_skip_stamp(scanner);
}

static bool ends_unescaped_string(const char *at) {
    return at[0] == '"' && (at[1] == ',' || at[1] == ']') && *after_blanks(at + 2) == '\n';
}

static bool spell_string(struct scanner *scanner, bool has_escapes, struct span *text) {
    scanner->spelled.count = 0;
    array_reserve(&scanner->spelled, 1);
    while (scanner->at < scanner->end) {
        if (has_escapes ? *scanner->at == '"' : ends_unescaped_string(scanner->at)) {
            scanner->at++;
            *text = (struct span){.start = (const char *)scanner->spelled.items,
                                  .length = scanner->spelled.count};
            return true;
        }
        if (has_escapes && *scanner->at == '\\') {
            scanner->at++;
            spell_escape(scanner);
        } else {
            spell_character(scanner);
        }
    }
    return false;
}

// The first quote, backslash or control character, looking at eight bytes at a time.
static const char *after_plain_text(const char *at) {
    static const uint64_t ones = 0x0101010101010101;
    for (;; at += sizeof ones) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        uint64_t stops =
            (((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ')) &
            ~word & ones << 7;
        if (stops)
            return at + __builtin_ctzll(stops) / 8;
    }
}

bool scanner_string(struct scanner *scanner, struct span *text) {
    if (!scanner_take(scanner, '"'))
        return false;
    const char *stop = after_plain_text(scanner->at);
    if (UNLIKELY(*stop != '"' || stop >= scanner->end))
        return spell_string(scanner, true, text);
    *text = (struct span){.start = scanner->at, .length = (size_t)(stop - scanner->at)};
    scanner->at = stop + 1;
    return true;
}

bool scanner_unescaped_string(struct scanner *scanner, struct span *text) {
    return scanner_take(scanner, '"') && spell_string(scanner, false, text);
}

bool scanner_number(struct scanner *scanner, struct span *text) {
    char first = scanner_peek(scanner);
    if (first != '-' && (first < '0' || first > '9'))
        return false;
    const char *end = scanner->at + 1;
    while ((*end >= '0' && *end <= '9') || *end == '.' || (*end | ' ') == 'e' || *end == '-' ||
           *end == '+')
        end++;
    *text = (struct span){.start = scanner->at, .length = (size_t)(end - scanner->at)};
    scanner->at = end < scanner->end ? end : scanner->end;
    return end < scanner->end;
}

// `\uffffffc3` has been read as U+FFFF and "ffc3".
static bool mend_long_escapes(byte_array *name) {
    static const char start[] = "\xef\xbf\xbf"
                                "ff";
    size_t kept = 0, start_length = strlen(start);
    for (size_t i = 0; i < name->count; i++) {
        const char *at = (const char *)name->items + i;
        uint64_t byte = name->items[i];
        if (name->count - i >= start_length + 2 && memcmp(at, start, start_length) == 0 &&
            read_hex(at + start_length, 2, &byte))
            i += start_length + 1;
        name->items[kept++] = (uint8_t)byte;
    }
    bool had_any = kept < name->count;
    name->count = kept;
    return had_any;
}

// `\u00c3\u00b6` has been read as two Latin-1 characters. If they are not UTF-8 when taken as
// bytes, then another tool has written them, and they do mean characters.
static void mend_byte_escapes(byte_array *name) {
    CLEANUP(array_cleanup) byte_array bytes = {0};
    for (size_t i = 0; i < name->count; i++) {
        uint8_t byte = name->items[i];
        if (byte >= 0x80 && ((byte != 0xc2 && byte != 0xc3) || ++i == name->count))
            return;
        array_push(&bytes, (uint8_t)(byte < 0x80 ? byte : byte << 6 | (name->items[i] & 0x3f)));
    }
    array_push(&bytes, 0);
    for (size_t i = 0, length; i + 1 < bytes.count; i += length)
        if (!(length = utf8_character_length((const char *)bytes.items + i)))
            return;
    name->count = 0;
    bytes_append(name, bytes.items, bytes.count - 1);
}

void scanner_mend_name(struct scanner *scanner, struct span *name) {
    unsigned char all_bits = 0;
    for (size_t i = 0; i < name->length; i++)
        all_bits |= (unsigned char)name->start[i];
    if (all_bits < 0x80)
        return;
    byte_array *spelled = &scanner->spelled;
    if (name->start != (const char *)spelled->items) {
        spelled->count = 0;
        bytes_append(spelled, name->start, name->length);
    }
    if (!mend_long_escapes(spelled))
        mend_byte_escapes(spelled);
    *name = (struct span){.start = (const char *)spelled->items, .length = spelled->count};
}

bool span_as_unsigned(struct span text, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < text.length; i++)
        if (text.start[i] < '0' || text.start[i] > '9' ||
            __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, text.start[i] - '0', value))
            return false;
    return text.length != 0;
}

bool span_as_pointer(struct span text, uint64_t *address) {
    if (text.length == strlen("(nil)") && memcmp(text.start, "(nil)", strlen("(nil)")) == 0) {
        *address = 0;
        return true;
    }
    if (text.length > 2 && text.start[0] == '0' && (text.start[1] | ' ') == 'x')
        text = (struct span){.start = text.start + 2, .length = text.length - 2};
    return text.length && text.length <= 2 * sizeof *address &&
           read_hex(text.start, text.length, address);
}
