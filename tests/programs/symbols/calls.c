// Calls from inlined functions, and from functions that gcc clones and splits at -O2.
#include "buffers.h"

#include <stdio.h>

__attribute__((noinline)) static void cloned(const int *count, int unit_bytes) {
    printf("%p\n", calloc((size_t)*count, (size_t)unit_bytes));
    puts("cloned");
}

__attribute__((noinline)) void make_buffer(struct buffer *buffer) {
    outer_allocate(buffer); // line: make
    puts("made");
}

int main(int argc, char **argv) {
    struct buffer buffer = {.size_bytes = (size_t)argc};
    make_buffer(&buffer);
    puts(argv[0]);
    buffer_fill(&buffer);
    cloned(&argc, 24);
    return buffer.bytes[0];
}
