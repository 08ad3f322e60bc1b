// A malloc for an executable, which passes each call on to the next one.
#include <dlfcn.h>
#include <stddef.h>

void *malloc(size_t size) {
    static void *(*next_malloc)(size_t);
    if (!next_malloc)
        next_malloc = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    return next_malloc(size);
}
