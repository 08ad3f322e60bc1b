// Uses a linked jemalloc by names that the program does not export, and by one that no release has.
#include "../common.h"

#include <jemalloc/jemalloc.h>

FRAME void *futureallocx(size_t size) {
    static char memory[4096];
    return keep(memory + size);
}

FRAME static void known(void) {
    dallocx(keep(mallocx(5000, 0)), 0);
    keep(NULL);
}

FRAME static void unknown(void) {
    known();
    keep(futureallocx(100));
}

int main(int argc, char **argv) {
    SCENARIO(known)
    SCENARIO(unknown)
    return NO_SUCH_SCENARIO;
}
