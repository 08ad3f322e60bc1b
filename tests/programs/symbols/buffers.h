// Inlined calls and types that several units and programs share.
#pragma once

#include <stdlib.h>

struct buffer {
    char *bytes;
    size_t size_bytes, capacity_bytes;
    struct buffer *previous, *next;
};

static inline __attribute__((always_inline)) char *inner_allocate(size_t size) {
    char *bytes = malloc(size); // line: inner
    if (!bytes)
        abort();
    return bytes;
}

static inline __attribute__((always_inline)) void outer_allocate(struct buffer *buffer) {
    buffer->bytes = inner_allocate(buffer->size_bytes); // line: outer
    buffer->capacity_bytes = buffer->size_bytes;
}

void buffer_fill(struct buffer *buffer);
