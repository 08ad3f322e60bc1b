// Tokens of a dump's almost-JSON, among the things that a console adds to it: a time stamp before
// each line, colour codes, carriage returns.
#pragma once

#include "base/bytes.h"

struct span {
    const char *start;
    size_t length;
};

// The text must be followed by TEXT_PADDING_BYTES of zeros, at `end` or later.
struct scanner {
    const char *at, *end;
    // What stood before the dump on its first line. What has that shape is skipped on the others.
    struct span stamp;
    byte_array spelled; // The last string, if it could not be taken as it is.
};

void scanner_free(struct scanner *scanner);

// For the start of a line.
void scanner_skip_stamp(struct scanner *scanner);
void scanner_skip_noise(struct scanner *scanner);

// The first character of the next token; 0 at the end.
static inline char scanner_peek(struct scanner *scanner) {
    scanner->at += *scanner->at == ' ';
    if ((unsigned char)*scanner->at <= ' ' || *scanner->at == '=')
        scanner_skip_noise(scanner);
    return scanner->at < scanner->end ? *scanner->at : '\0';
}

static inline bool scanner_take(struct scanner *scanner, char token) {
    if (scanner_peek(scanner) != token)
        return false;
    scanner->at++;
    return true;
}

bool scanner_take_word(struct scanner *scanner, const char *word);

// These fail if the next token is of another kind, or runs into the end. A span lasts until the
// next string is read.
bool scanner_string(struct scanner *scanner, struct span *text);
// One with no escapes at all, which ends at `",` or `"]` before a line break.
bool scanner_unescaped_string(struct scanner *scanner, struct span *text);
bool scanner_number(struct scanner *scanner, struct span *text);

// Mends the last string, if it is a name whose escapes stood for bytes and not for characters.
void scanner_mend_name(struct scanner *scanner, struct span *name);

bool span_as_unsigned(struct span text, uint64_t *value);
// `0x7f11df198520`, `20031140` or `(nil)`.
bool span_as_pointer(struct span text, uint64_t *address);
