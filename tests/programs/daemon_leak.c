// Becomes a daemon, waits until its parent is gone, and leaks 4,321 bytes.
#include "common.h"

__attribute__((noinline)) static void leak(void) {
    keep(malloc(4321));
}

__attribute__((noinline)) static void wipe_stack(void) {
    char area[4096];
    explicit_bzero(area, sizeof area);
}

int main(void) {
    CHECK(daemon(true, true) == 0);
    while (getppid() != 1)
        usleep(1000);
    leak();
    wipe_stack();
    return 0;
}
