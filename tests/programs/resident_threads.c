// Threads that each make 2 MiB of their stack resident, and free 2 MiB in an arena of their own.
#include "common.h"

#include <malloc.h>

enum { THREADS = 8, STACK_BYTES = 2 << 20, BLOCKS = 64, BLOCK_BYTES = 32 << 10 };

static pthread_barrier_t all_done;

FRAME static void leave_free_pages(void) {
    void *blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = keep(memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES));
    keep(malloc(2000)); // It keeps the heap from shrinking.
    for (size_t i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

static void *work(void *unused) {
    char on_stack[STACK_BYTES];
    keep(memset(on_stack, 1, sizeof on_stack));
    leave_free_pages();
    pthread_barrier_wait(&all_done);
    while (keep(on_stack))
        pause();
    return unused;
}

static void on_threads(void) {
    mallopt(M_ARENA_MAX, THREADS + 1);
    pthread_barrier_init(&all_done, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++)
        start_thread(work, 0);
    pthread_barrier_wait(&all_done);
}

static void on_main_thread(void) {
    leave_free_pages();
}

int main(int argc, char **argv) {
    SCENARIO(on_threads)
    SCENARIO(on_main_thread)
    return NO_SUCH_SCENARIO;
}
