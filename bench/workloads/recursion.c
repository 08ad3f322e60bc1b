// Leaks a block at each level of a recursion.
//
// usage: recursion DEPTH
#include <stdio.h>
#include <stdlib.h>

static void *volatile latest;

// NOLINTNEXTLINE(misc-no-recursion): the depth is what is measured.
static __attribute__((noinline)) void descend(long levels_left) {
    latest = malloc(8);
    if (levels_left > 1)
        descend(levels_left - 1);
    __asm__ volatile("" : : : "memory"); // Keeps the call from becoming a jump.
}

int main(int count, char **words) {
    if (count != 2) {
        fputs("usage: recursion DEPTH\n", stderr);
        return 2;
    }
    descend(strtol(words[1], NULL, 10));
    return 0;
}
