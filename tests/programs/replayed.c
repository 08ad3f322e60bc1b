// Programs whose resident memory is known, on any allocator or on some. Each prints its own peak.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20, THREADS = 4, BURST_BLOCKS = 8000, BLOCK_BYTES = 1000 };

static void *volatile kept;
static sem_t done, may_end;

static void *written(void *block, size_t size) {
    memset(block, 1, size);
    kept = block;
    return block;
}

// 8 MiB that glibc cannot give back, since a block stays behind it.
static void *burst(void *stays_idle) {
    static void *blocks[BURST_BLOCKS];
    for (size_t i = 0; i < BURST_BLOCKS; i++)
        blocks[i] = written(malloc(BLOCK_BYTES), BLOCK_BYTES);
    written(malloc(2 * BLOCK_BYTES), 2 * BLOCK_BYTES);
    for (size_t i = 0; i < BURST_BLOCKS; i++)
        free(blocks[i]);
    sem_post(&done);
    if (stays_idle)
        sem_wait(&may_end);
    return NULL;
}

static void bursts_in_turn(int stay_idle) {
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, burst, stay_idle ? &may_end : NULL);
        sem_wait(&done);
        if (!stay_idle)
            pthread_join(thread, NULL);
    }
}

// 16 MiB of the 640 are written, and 8 MiB more are not malloc's.
static void sparse(void) {
    for (int i = 0; i < 16; i++)
        written(malloc(40 * MIB), MIB);
    written(mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
            8 * MIB);
}

// Each takes a page of its own.
static void aligned(void) {
    for (int i = 0; i < 4096; i++)
        written(aligned_alloc(4096, 16), 16);
}

static void *consume(void *pipe_end) {
    for (void *block; read(*(int *)pipe_end, &block, sizeof block) == sizeof block;)
        free(kept = realloc(block, 3000));
    return NULL;
}

// Another thread reallocates and frees each block, while the first goes on.
static void hand_over(void) {
    int ends[2];
    pthread_t consumer;
    if (pipe(ends) != 0 || pthread_create(&consumer, NULL, consume, &ends[0]) != 0)
        exit(1);
    for (size_t i = 0; i < 5000; i++) {
        void *block = i % 2 ? calloc(1, 700) : malloc(20000);
        if (write(ends[1], &block, sizeof block) != sizeof block)
            exit(1);
    }
    close(ends[1]);
    pthread_join(consumer, NULL);
}

static void print_peak(void) {
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", atol(line + 6) * 1024);
    fclose(status);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    sem_init(&done, 0, 0);
    sem_init(&may_end, 0, 0);
    if (strcmp(name, "idle-threads") == 0)
        bursts_in_turn(1);
    else if (strcmp(name, "ended-threads") == 0)
        bursts_in_turn(0);
    else if (strcmp(name, "sparse") == 0)
        sparse();
    else if (strcmp(name, "aligned") == 0)
        aligned();
    else if (strcmp(name, "hand-over") == 0)
        hand_over();
    else
        return 2;
    print_peak();
    return 0;
}
