// Exits with many live blocks that point to each other at random: a snapshot's worst case.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTERS = 4 };

static void ***volatile blocks;

int main(int argc, char **argv) {
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count <= 0 || !(blocks = calloc((size_t)count, sizeof *blocks))) {
        fputs("usage: random_graph BLOCKS\n", stderr);
        return 2;
    }
    uint64_t state = 1;
    for (long i = 0; i < count; i++) {
        void **block = blocks[i] = malloc(POINTERS * sizeof *block);
        for (int k = 0; block && k < POINTERS; k++) {
            state = state * 6364136223846793005u + 1442695040888963407u;
            block[k] = blocks[(state >> 33) % (uint64_t)(i + 1)];
        }
    }
    return 0;
}
