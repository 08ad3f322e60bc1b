// Records to a file, and then tries each of the collector's ports in turn, and says how that went.
// It makes 100 blocks at the start, and after each try.
#include "api.h"

int main(int argc, char **argv) {
    start_if_asked();
    memtrace_heap pool = memtrace_heap_create("pool", MEMTRACE_PARENT_NONE, 0);
    for (int step = 0; step < argc; step++) {
        if (step)
            say("%d", memtrace_start_socket("127.0.0.1", atoi(argv[step]), 0));
        for (uint64_t block = 1; block <= 100; block++)
            memtrace_allocate_at(pool, 16 * (100 * (uint64_t)step + block), 10);
    }
    CHECK(memtrace_shutdown() == 0);
    return 0;
}
