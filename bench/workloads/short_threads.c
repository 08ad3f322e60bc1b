// Many short threads, a few at a time, each with a few blocks. Nothing stays live, so a recorder's
// memory should not grow with their number.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS_AT_ONCE = 4, BLOCKS_PER_THREAD = 8 };

static void *allocate_and_free(void *unused) {
    void *volatile blocks[BLOCKS_PER_THREAD];
    for (size_t i = 0; i < BLOCKS_PER_THREAD; i++)
        blocks[i] = malloc(16 * (i + 1));
    for (size_t i = 0; i < BLOCKS_PER_THREAD; i++)
        free(blocks[i]);
    return unused;
}

int main(int argc, char **argv) {
    long left = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (left <= 0) {
        fputs("usage: short_threads THREADS\n", stderr);
        return 2;
    }
    while (left > 0) {
        pthread_t threads[THREADS_AT_ONCE];
        size_t started = 0;
        for (; started < THREADS_AT_ONCE && left > 0; started++, left--) {
            int failure = pthread_create(&threads[started], NULL, allocate_and_free, NULL);
            if (failure) {
                fprintf(stderr, "error: cannot start a thread: %s\n", strerror(failure));
                return 1;
            }
        }
        for (size_t i = 0; i < started; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
