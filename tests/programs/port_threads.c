// Threads take and give back the slots of one pool. Says how many are taken at the end.
#include "api.h"

enum { SLOTS = 256, SLOT_BYTES = 64, THREADS = 24, STEPS = 3000 };

static char memory[SLOTS][SLOT_BYTES];
static bool is_taken[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static memtrace_heap pool;

static void *toggle_slots(void *seed) {
    uint64_t random = (uintptr_t)seed;
    for (int step = 0; step < STEPS; step++) {
        size_t slot = next_random(&random) % SLOTS;
        pthread_mutex_lock(&lock);
        if ((is_taken[slot] = !is_taken[slot]))
            memtrace_allocate(pool, memory[slot], SLOT_BYTES);
        else
            memtrace_free(pool, memory[slot]);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

// [HOST PORT]
int main(int argc, char **argv) {
    pool = memtrace_heap_create("pool", MEMTRACE_PARENT_NONE, 0);
    memtrace_heap_add_core(pool, memory, sizeof memory);
    if (argc > 2)
        CHECK(memtrace_start_socket(argv[1], atoi(argv[2]), 0) == 0);
    start_if_asked();
    run_threads(toggle_slots, THREADS);
    CHECK(memtrace_shutdown() == 0);
    int taken = 0;
    for (size_t slot = 0; slot < SLOTS; slot++)
        taken += is_taken[slot];
    say("%d", taken);
    return 0;
}
