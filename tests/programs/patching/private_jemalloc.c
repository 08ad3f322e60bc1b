// A plugin with a jemalloc of its own, which it does not export.
#include "../common.h"

#include <jemalloc/jemalloc.h>

static void *early;

__attribute__((constructor)) FRAME static void on_load(void) {
    early = keep(mallocx(4001, 0));
}

__attribute__((destructor)) FRAME static void on_unload(void) {
    dallocx(early, 0);
    keep(NULL);
}

FRAME void plugin_run(void) {
    for (int i = 0; i < 100; i++)
        sdallocx(keep(mallocx(5000, 0)), 5000, 0);
    free(keep(malloc(6000)));
    // From libc's malloc, and back to it.
    FILE *file = fopen("/dev/null", "r");
    CHECK(file && fclose(file) == 0);
}
