// Calls that fail or ask for nothing. It says what it gets, without the addresses themselves.
#include "../common.h"

#include <errno.h>
#include <malloc.h>

static void describe(const char *block, const char *first) {
    say("%td %zu %d", block ? block - first : 0, malloc_usable_size((void *)block), errno);
    errno = 0;
}

FRAME static void edges(void) {
    size_t too_much = opaque(SIZE_MAX / 2);
    char *survivor = keep(malloc(131));
    describe(keep(realloc(keep(survivor), too_much)), survivor);
    describe(keep(malloc(too_much)), survivor);
    describe(keep(calloc(too_much, 4)), survivor);
    free(keep(NULL));
    char *blocks[] = {keep(malloc(0)), keep(realloc(keep(NULL), 40)), keep(calloc(5, 10))};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        describe(blocks[i], survivor);
        describe(keep(realloc(blocks[i], 0)), survivor);
    }
}

int main(void) {
    edges();
    keep(NULL);
}
