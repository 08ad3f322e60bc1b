// Makes events as fast as a thread can. Each block lives long enough to cross slices, which is the
// recorder's hardest case, so the recorder falls behind.
//
// usage: burst EVENTS
#include <stdlib.h>

enum { LIVE_BLOCKS = 1 << 17 };

static void *volatile blocks[LIVE_BLOCKS];

int main(int argc, char **argv) {
    long allocations = argc > 1 ? strtol(argv[1], NULL, 10) / 2 : 0;
    for (long i = 0; i < allocations; i++) {
        free(blocks[i % LIVE_BLOCKS]);
        blocks[i % LIVE_BLOCKS] = malloc(16);
    }
    return 0;
}
