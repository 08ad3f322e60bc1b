// Builds a text in a buffer of a fixed size, with no stdio.
#pragma once

#include <string.h>

// Takes at most `length` bytes of the text, and cuts what does not fit. Returns the new end.
static inline char *text_append(char *end, const char *limit, const char *text, size_t length) {
    length = strnlen(text, length < (size_t)(limit - end) ? length : (size_t)(limit - end) - 1);
    memcpy(end, text, length);
    end[length] = '\0';
    return end + length;
}
