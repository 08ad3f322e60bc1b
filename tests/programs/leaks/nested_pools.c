// Two pools inside malloc's blocks. One is lost whole; the other is kept, and loses one object.
#include <memtrace/memtrace.h>
#include <stdlib.h>
#include <string.h>

static char *volatile kept_chunk;
static void *volatile scratch;

__attribute__((noinline)) static char *make_chunk(memtrace_heap pool, size_t size, int objects) {
    char *chunk = calloc(1, size);
    memtrace_heap_add_core(pool, chunk, size);
    for (int i = 1; i <= objects; i++)
        memtrace_allocate(pool, chunk + 100 * i, 100);
    return chunk;
}

__attribute__((noinline)) static void wipe_stack(void) {
    volatile char junk[16384];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = 0;
}

int main(void) {
    memtrace_heap pool = memtrace_heap_create("pool", MEMTRACE_PARENT_INFERRED, 0);
    scratch = make_chunk(pool, 4000, 3);
    kept_chunk = make_chunk(pool, 8000, 1);
    scratch = malloc(50);
    scratch = NULL;
    wipe_stack();
    return 0;
}
