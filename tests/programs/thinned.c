// Known amounts of memory from known functions, for a sample to estimate; and a pause by the API.
#include "common.h"

#include <memtrace/memtrace.h>

enum { SLOTS = 50000 };

#define SITE(name, call)                                                                           \
    FRAME static void *name(void *old, size_t size) {                                              \
        (void)old;                                                                                 \
        return keep(call);                                                                         \
    }

SITE(tiny, malloc(size))
SITE(zeroed, calloc(1, size))
SITE(aligned, aligned_alloc(64, size))
SITE(regrown, realloc(old, size))
SITE(passing, malloc(size))
SITE(huge, malloc(size))

static memtrace_heap pool;

static void *allocate(void *index) {
    for (uint64_t i = 0; i < SLOTS; i++) {
        tiny(NULL, 16);
        free(passing(NULL, 300));
        zeroed(NULL, 100);
        regrown(passing(NULL, 50), 200);
        memtrace_allocate_at(pool, ((uintptr_t)index * SLOTS + i) * 100, 100);
        if (i % 10 == 0)
            aligned(NULL, 1024);
    }
    return NULL;
}

static void sampled(void) {
    pool = memtrace_heap_create("Pool", MEMTRACE_PARENT_NONE, MEMTRACE_HEAP_OFFSETS);
    run_threads(allocate, 4);
    huge(NULL, 10 << 20);
}

static void paused(void) {
    void *before = tiny(NULL, 11);
    memtrace_pause();
    free(before);
    void *meanwhile = passing(NULL, 22), *moved = passing(NULL, 33);
    memtrace_mark("meanwhile");
    memtrace_resume();
    free(meanwhile);
    regrown(moved, 4400);
    tiny(NULL, 11);
}

int main(int argc, char **argv) {
    if (getenv("RECORD_TO"))
        CHECK(memtrace_start_file(getenv("RECORD_TO"), 0) == 0);
    SCENARIO(sampled)
    SCENARIO(paused)
    return NO_SUCH_SCENARIO;
}
