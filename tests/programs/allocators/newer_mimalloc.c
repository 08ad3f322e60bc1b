// Stands for a release of mimalloc with an entry point that memtrace has not heard of.
#include <stdlib.h>

void *mi_malloc(size_t size) {
    return malloc(size);
}

void *mi_malloc_of_the_future(size_t size) {
    return mi_malloc(size);
}
