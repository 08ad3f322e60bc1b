// Uses whichever allocator's entry points it finds, as libraries that adapt to one do.
#include "../common.h"

#include <dlfcn.h>

void *mallocx(size_t size, int flags) __attribute__((weak));
void *tc_malloc(size_t size, int unused) __attribute__((weak));
void *mi_malloc(size_t size, int unused) __attribute__((weak));

FRAME static void use(const char *name, void *(*allocate)(size_t, int)) {
    CHECK(dlsym(RTLD_DEFAULT, name) == allocate && dlsym(RTLD_NEXT, name) == allocate);
    if (allocate) {
        say("%s", name);
        free(keep(allocate(4321, 0)));
        keep(NULL);
    }
}

FRAME static void use_loaded(void *library) {
    CHECK(library);
    void *(*allocate)(size_t) = dlsym(library, "mi_malloc");
    void (*release)(void *) = dlsym(library, "mi_free");
    release(allocate(4321));
    keep(NULL);
}

int main(int argc, char **argv) {
    if (argc > 1)
        use_loaded(dlopen(argv[1], RTLD_NOW));
    use("mallocx", mallocx);
    use("tc_malloc", tc_malloc);
    use("mi_malloc", mi_malloc);
}
