// Records to a buffer, and saves that as a debugger would. Of each ten blocks it keeps one, which
// it moves. Says how many bytes are live.
#include "api.h"

#include <memtrace/port.h>

// STEPS FILE
int main(int argc, char **argv) {
    static char memory[4096];
    CHECK(argc == 3 && memtrace_port_start_buffer(memory + 3, sizeof memory - 3, 0) == 0);
    memtrace_heap pool = memtrace_heap_create("pool", MEMTRACE_PARENT_NONE, 0);
    memtrace_heap frame = memtrace_heap_create("frame", MEMTRACE_PARENT_NONE, 0);
    memtrace_heap video =
        memtrace_heap_create("video", MEMTRACE_PARENT_NONE, MEMTRACE_HEAP_OFFSETS);
    memtrace_allocate_at(video, 0, 7);
    memtrace_allocate_at(pool, 0, 1000); // It failed.
    int live_bytes = 7;
    for (uint64_t step = 1; step <= (uint64_t)atoi(argv[1]); step++) {
        memtrace_allocate_at(frame, 64 * step, 5);
        memtrace_allocate_at(pool, 64 * step, 16);
        if (step % 10) {
            memtrace_free_at(pool, 64 * step);
        } else {
            memtrace_reallocate_at(pool, 64 * step, 64 * step + 32, 20);
            live_bytes += 20;
        }
        memtrace_heap_reset(frame);
    }
    FILE *file = fopen(argv[2], "wb");
    CHECK(file && fwrite(memory, sizeof memory, 1, file) == 1 && fclose(file) == 0);
    say("%d", live_bytes);
    return 0;
}
