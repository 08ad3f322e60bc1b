// An allocator with jemalloc's names, as link-time optimisation leaves it: its fast paths are in
// the program's own functions too.
#include "../common.h"

enum { BLOCK_BYTES = 256 };

static void *free_list;

FRAME void *je_malloc_default(size_t size) {
    static _Alignas(16) char space[1000][BLOCK_BYTES];
    static size_t used;
    return size <= BLOCK_BYTES ? space[used++] : NULL;
}

FRAME void je_free_default(void *block) {
    CHECK(!block);
}

__attribute__((always_inline)) static inline void *take(size_t size) {
    void *block = free_list;
    if (!block)
        return keep(je_malloc_default(size));
    free_list = *(void **)block;
    return block;
}

__attribute__((always_inline)) static inline void give(void *block) {
    if (!block) {
        je_free_default(block);
        return;
    }
    *(void **)block = free_list;
    free_list = block;
}

FRAME void *je_malloc(size_t size) {
    return take(size);
}

FRAME void je_free(void *block) {
    give(block);
}

FRAME void *ALLOCATE(size_t size) {
    return take(size);
}

FRAME void FREE(void *block) {
    give(block);
}

#ifdef IS_REDIS
FRAME size_t zmalloc_used_memory(void) {
    return 0;
}
#endif

FRAME void mixes(void) {
    FREE(announce(je_malloc(10), 10));
    je_free(announce(ALLOCATE(20), 20));
    je_free(announce(ALLOCATE(30), 30));
    FREE(announce(je_malloc(40), 40));
    keep(NULL);
}

FRAME void has_a_stray_free(void) {
    give(keep(ALLOCATE(10)));
    FREE(ALLOCATE(20));
    keep(NULL);
}

static void never_allocates(void) {}

int main(int argc, char **argv) {
    SCENARIO(mixes)
    SCENARIO(never_allocates)
    SCENARIO(has_a_stray_free)
    return NO_SUCH_SCENARIO;
}
