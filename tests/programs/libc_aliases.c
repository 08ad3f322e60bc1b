// Calls glibc's allocator by its second names. -DWRAPPER makes a library that wraps malloc by them.
#include "common.h"

#include <dlfcn.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_valloc(size_t size);
void __libc_free(void *block);

#ifdef WRAPPER

void *malloc(size_t size) {
    return keep(__libc_malloc(size));
}

void free(void *block) {
    __libc_free(block);
    keep(NULL);
}

#else

FRAME static void use_standard_names(void) {
    free(keep(malloc(7001)));
}

#if defined(LOOKS_UP)
FRAME static void use_aliases(void) {
    void *(*allocate)(size_t) = dlsym(RTLD_DEFAULT, "__libc_malloc");
    free(keep(allocate(7002)));
    keep(NULL);
}
#elif defined(CALLS)
FRAME static void use_aliases(void) {
    free(keep(__libc_malloc(7002)));
    __libc_free(keep(malloc(7003)));
    __libc_free(keep(__libc_realloc(keep(__libc_calloc(2, 3502)), 7005)));
    __libc_free(keep(__libc_memalign(64, 7006)));
    keep(__libc_valloc(7007));
}
#else
static void use_aliases(void) {}
#endif

int main(void) {
    use_standard_names();
    use_aliases();
    return 0;
}

#endif
