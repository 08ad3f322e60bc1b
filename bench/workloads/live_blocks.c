// Makes many small blocks and exits with all of them live, to show what each one costs a tool.
#include <stdio.h>
#include <stdlib.h>

struct block {
    struct block *previous;
};

static struct block *volatile newest;

int main(int argc, char **argv) {
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count <= 0) {
        fputs("usage: live_blocks BLOCKS\n", stderr);
        return 2;
    }
    for (long i = 0; i < count; i++) {
        struct block *block = malloc(sizeof *block + 8 * (size_t)(i % 7));
        if (!block) {
            fprintf(stderr, "error: out of memory after %ld blocks\n", i);
            return 1;
        }
        block->previous = newest;
        newest = block;
    }
    return 0;
}
