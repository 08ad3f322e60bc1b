// A library whose constructor runs before the runtime's, and whose destructor runs after it.
#include "common.h"

static void *block;

__attribute__((constructor)) static void before_main(void) {
    block = keep(malloc(7001));
}

__attribute__((destructor)) static void after_main(void) {
    free(block);
    keep(malloc(7002));
}
