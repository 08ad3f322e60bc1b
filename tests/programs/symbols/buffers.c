// The second unit of calls.c.
#include "buffers.h"

#include <stdio.h>

void buffer_fill(struct buffer *buffer) {
    outer_allocate(buffer);
    if (!fgets(buffer->bytes, (int)buffer->size_bytes, stdin))
        perror("fgets");
}
