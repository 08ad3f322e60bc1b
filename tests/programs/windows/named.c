// A leak behind an inlined function. The tests find the lines by their comments.
#include <stdlib.h>

void *volatile kept;

__attribute__((always_inline)) static inline void inner(void) {
    kept = malloc(3001); // In inner.
    kept = kept;
}

__attribute__((noinline)) void outer(void) {
    inner(); // In outer.
    kept = kept;
}

int main(void) {
    outer(); // In main.
    return !kept;
}
