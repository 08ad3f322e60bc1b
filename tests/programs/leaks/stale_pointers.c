// Pointers that remain where the program can no longer read them. Each scenario leaks 100 blocks
// of 100 bytes, in lose(). -DALLOCATE and -DRELEASE name an allocator's own functions.
#include "sites.h"

#ifdef ALLOCATE
// The second argument is jemalloc's flags. The others ignore it.
void *ALLOCATE(size_t size, int flags);
void RELEASE(void *block, int flags);
#else
#define ALLOCATE(size, flags) calloc(1, size)
#define RELEASE(block, flags) free(block)
#endif

SITE(lose)

enum { LOST = 100, LOST_BYTES = 100, THREADS = 4 };

void **volatile kept;

static void fill(void **table, size_t count) {
    for (size_t i = 0; i < count; i++)
        table[i] = lose(LOST_BYTES);
    keep(table);
}

static void fill_and_free(size_t count) {
    void **table = ALLOCATE(4096, 0);
    fill(table + 8, count); // Past the allocator's own links.
    RELEASE(table, 0);
}

FRAME static void freed_table(void) {
    fill_and_free(LOST);
}

static pthread_barrier_t all_running;

static void *free_a_table(void *unused) {
    fill_and_free(LOST / THREADS);
    pthread_barrier_wait(&all_running);
    return unused;
}

FRAME static void freed_in_arenas(void) {
    pthread_barrier_init(&all_running, NULL, THREADS);
    run_threads(free_a_table, THREADS);
}

// The block is a mapping of its own, whose last page outlasts the realloc.
FRAME static void mapped_tail(void) {
    enum { KEPT = 1 << 17 };
    void **table = calloc(KEPT + LOST, sizeof *table);
    fill(table + KEPT, LOST);
    kept = realloc(table, KEPT * sizeof *table);
}

static void *return_a_block(void *argument) {
    keep(argument);
    return lose(LOST_BYTES);
}

// glibc keeps the stacks for later threads, with each one's argument and result.
FRAME static void joined_threads(void) {
    pthread_t threads[LOST / 2];
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 1 << 18);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], &small_stack, return_a_block, lose(LOST_BYTES)) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    SCENARIO(freed_table)
    SCENARIO(freed_in_arenas)
    SCENARIO(mapped_tail)
    SCENARIO(joined_threads)
    return NO_SUCH_SCENARIO;
}
