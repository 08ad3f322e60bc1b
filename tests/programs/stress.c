// Threads that free and reallocate each other's blocks, so that addresses pass between them all the
// time. Says the count and bytes of the blocks made in counted_*(), then of those still live.
// usage: stress THREADS EVENTS
#include "common.h"

#include <stdatomic.h>

enum { SLOTS = 256 };

static size_t *_Atomic slots[SLOTS];
static atomic_size_t made_count, made_bytes;
static size_t events_each;

FRAME static size_t *counted_malloc(size_t size) {
    return keep(malloc(size));
}

FRAME static size_t *counted_realloc(size_t *block, size_t size) {
    return keep(realloc(block, size));
}

static void *swap_blocks(void *seed) {
    uint64_t random = (uintptr_t)seed;
    size_t count = 0, bytes = 0, *taken = NULL;
    for (size_t events = 0; events < events_each; events++, count++) {
        size_t size = 24 << next_random(&random) % 4, *block;
        if (taken && next_random(&random) % 8 == 0) {
            block = counted_realloc(taken, size);
        } else {
            events += taken != NULL;
            free(taken);
            block = counted_malloc(size);
        }
        bytes += *block = size;
        taken = atomic_exchange(&slots[next_random(&random) % SLOTS], block);
    }
    free(taken);
    made_count += count, made_bytes += bytes;
    return NULL;
}

int main(int argc, char **argv) {
    size_t threads = strtoul(argv[1], NULL, 10), live_count = 0, live_bytes = 0;
    events_each = (strtoul(argv[2], NULL, 10) + threads - 1) / threads;
    run_threads(swap_blocks, threads);
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (slots[slot])
            live_count++, live_bytes += *slots[slot];
    say("%zu %zu %zu %zu", made_count, made_bytes, live_count, live_bytes);
    return 0;
}
