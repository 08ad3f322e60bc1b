// Mixes jemalloc's standard functions, which an executable exports, with its own, which it does
// not.
#include "../common.h"

#include <jemalloc/jemalloc.h>

enum { BLOCKS = 20 };

static void frees_unseen(void) {
    for (int i = 0; i < BLOCKS; i++)
        sdallocx(keep(malloc(100)), 100, 0);
}

static void allocates_unseen(void) {
    for (int i = 0; i < BLOCKS; i++)
        free(keep(mallocx(100, 0)));
}

int main(int argc, char **argv) {
    SCENARIO(frees_unseen)
    SCENARIO(allocates_unseen)
    return NO_SUCH_SCENARIO;
}
