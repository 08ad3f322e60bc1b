// Reads a part of a file that may be larger than memory, cheaply as long as it goes forward.
#pragma once

#include "base/bytes.h"

// Set the first three; the rest starts as zeros.
struct window {
    int fd;
    uint64_t start, end; // Of the part, in the file.
    uint64_t offset;     // Of the bytes held.
    byte_array bytes;
};

void window_free(struct window *window);
bool window_load(struct window *window, uint64_t offset, uint64_t size);

// The bytes at an offset in the file, valid until the next call. The cursor has failed unless all
// of them lie in the part and could be read.
static inline struct cursor window_at(struct window *window, uint64_t offset, uint64_t size) {
    uint64_t skip = offset - window->offset;
    bool is_held = skip < window->bytes.count && size <= window->bytes.count - skip;
    if (!is_held && !window_load(window, offset, size))
        return (struct cursor){.failed = true};
    return (struct cursor){.position = window->bytes.items + (offset - window->offset),
                           .left = (size_t)size};
}
