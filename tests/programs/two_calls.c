// One function that allocates in two places, and another that does in one.
#include "common.h"

static inline __attribute__((always_inline)) void *inlined(size_t size) {
    return keep(malloc(size));
}

FRAME static void twice(void) {
    keep(malloc(7001));
    keep(malloc(7002));
}

FRAME static void once(void) {
    inlined(7003);
}

int main(void) {
    twice();
    once();
    return 0;
}
