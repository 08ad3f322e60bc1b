// Each thread in turn fills an arena of its own, and frees all but a block at its end. The first
// needs two heaps for that.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, BLOCK_BYTES = 50000, KEPT_BYTES = 60000, MOST_BLOCKS = 1500 };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;
void *volatile kept, *volatile blocks[MOST_BLOCKS];

static void *fill_and_free(void *count) {
    pthread_mutex_lock(&turn);
    for (size_t i = 0; i < (size_t)count; i++)
        blocks[i] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
    kept = memset(malloc(KEPT_BYTES), 1, KEPT_BYTES);
    for (size_t i = 0; i < (size_t)count; i++)
        free(blocks[i]);
    pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&all_done);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_done, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, fill_and_free, (void *)(size_t)(i ? 200 : MOST_BLOCKS));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
