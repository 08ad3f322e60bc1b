// Wrappers of malloc, and functions that only have such names. Each size is used once.
#include <stdlib.h>

#define FUNCTION __attribute__((noinline)) void *

void *volatile kept;

FUNCTION xmalloc(size_t size) {
    return kept = malloc(size);
}

FUNCTION app_try_alloc_raw(size_t size) {
    return kept = malloc(size);
}

FUNCTION app_alloc(size_t size) {
    return kept = app_try_alloc_raw(size);
}

FUNCTION test_big_alloc(void) {
    return kept = malloc(4000);
}

FUNCTION new_node(size_t size) {
    return kept = xmalloc(size); // constructor
}

int main(void) {
    kept = xmalloc(1000);
    kept = app_alloc(2000);
    kept = app_alloc(3000);
    kept = test_big_alloc();
    kept = new_node(50000); // heavy caller
    kept = new_node(600);
    return 0;
}
