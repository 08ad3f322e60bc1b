// A library with a function whose resolver allocates, beneath the loader's lazy binding.
#include "common.h"

static int implementation(void) {
    return 0;
}

static int (*resolve(void))(void) {
    free(keep(malloc(400)));
    return implementation;
}

int bound_lazily(void) __attribute__((ifunc("resolve")));

void plugin_run(void) {
    CHECK(bound_lazily() == 0);
}
