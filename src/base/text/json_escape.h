// The escapes in JSON's strings, for every reader and writer of them.
#pragma once

#include "base/common.h"

#include <stdio.h>

// Reads the escape that starts at this backslash, and returns its length, or 0 if JSON has no such
// escape. A surrogate pair is one escape; a surrogate that stands alone is given as it is.
size_t json_escape_read(const char *text, uint32_t *code_point);

static inline bool json_needs_escape(unsigned char byte) {
    return byte < ' ' || byte == '"' || byte == '\\';
}

// For a code point up to U+FFFF.
void json_escape_write(FILE *out, uint32_t code_point);
