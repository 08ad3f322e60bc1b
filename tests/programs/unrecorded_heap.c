// Builds a heap whose blocks it knows, and then waits to have it walked. It writes "live ADDRESS
// USABLE_SIZE" for each block that it holds, and then "ready PID". It uses no streams, which would
// make blocks of their own.
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, BLOCKS = 3000, LEAKED_BYTES = 7000, LATER_BYTES = 4321 };

struct batch {
    void *blocks[BLOCKS];
};

struct batch batches[THREADS + 1];
void *large_blocks[8], *later_block, *volatile passing;
static pthread_barrier_t filled;

#define SAY(...)                                                                                   \
    do {                                                                                           \
        char line[80];                                                                             \
        if (write(STDOUT_FILENO, line, (size_t)snprintf(line, sizeof line, __VA_ARGS__)) < 0)      \
            _exit(1);                                                                              \
    } while (0)

// What is freed ends up in the thread's cache, in fast bins and in the other bins.
static void fill(struct batch *batch, unsigned seed, size_t largest) {
    for (size_t i = 0; i < BLOCKS; i++) {
        size_t size = (size_t)rand_r(&seed) % (i % 8 ? 200 : largest);
        batch->blocks[i] = i % 50 ? calloc(1, size) : memalign(64 << i % 3, size);
    }
    for (size_t i = 0; i < BLOCKS; i++) {
        if (rand_r(&seed) % 2)
            continue;
        free(batch->blocks[i]);
        batch->blocks[i] = NULL;
    }
}

static void *fill_and_wait(void *batch) {
    // The last thread outgrows its arena's first heap, of 64 MiB.
    for (size_t i = 0; batch == &batches[THREADS] && i < 700; i++) {
        void **block = malloc(100000);
        *block = large_blocks[0];
        large_blocks[0] = block;
    }
    fill(batch, (unsigned)((struct batch *)batch - batches), 3000);
    pthread_barrier_wait(&filled);
    for (;;)
        pause();
    return NULL;
}

static void *churn(void *unused) {
    for (unsigned seed = 1;;) {
        void *volatile blocks[20];
        for (size_t i = 0; i < 20; i++)
            blocks[i] = malloc((size_t)rand_r(&seed) % (i ? 2000 : 300000));
        for (size_t i = 0; i < 20; i++)
            free(blocks[i]);
    }
    return unused;
}

static void make_large_blocks(void) {
    large_blocks[1] = malloc(1 << 20);
    large_blocks[2] = memalign(64, 300000);
    large_blocks[3] = memalign(1 << 16, 300000);
    large_blocks[4] = realloc(memalign(4096, 200000), 900000);
    large_blocks[5] = malloc((1 << 20) - 24);
}

__attribute__((noinline)) static void leak(void) {
    passing = calloc(1, LEAKED_BYTES);
    passing = NULL;
}

__attribute__((noinline)) static void wipe_stack(void) {
    volatile char bytes[1 << 16];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

static void describe(void *block) {
    if (block)
        SAY("live %p %zu\n", block, malloc_usable_size(block));
}

static void describe_all(void) {
    for (void **block = large_blocks[0]; block; block = *block)
        describe(block);
    for (size_t i = 1; i < sizeof large_blocks / sizeof *large_blocks; i++)
        describe(large_blocks[i]);
    for (struct batch *batch = batches; batch <= &batches[THREADS]; batch++) {
        for (size_t i = 0; i < BLOCKS; i++) {
            describe(batch->blocks[i]);
        }
    }
}

// Both make the main arena leave a segment, and go on in another.
static void get_in_the_way(const char *scenario) {
    if (strcmp(scenario, "moved-break") == 0)
        memset(sbrk(10000), 0x21, 10000);
    if (strcmp(scenario, "blocked-break") == 0)
        mmap(sbrk(0), 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void damage(const char *scenario) {
    size_t *volatile block = malloc(40);
    if (strcmp(scenario, "overwritten-size") == 0)
        ((volatile size_t *)block)[-1] = 0x4141414141414141;
    else
        free(block);
    if (strcmp(scenario, "overwritten-mapping") == 0)
        ((volatile size_t *)large_blocks[1])[-1] = 0;
    if (strcmp(scenario, "overwritten-link") == 0)
        *(volatile size_t *)block = 0x4141414141414140;
}

int main(int count, char **words) {
    const char *scenario = count > 1 ? words[1] : "";
    pthread_t thread;
    leak();
    get_in_the_way(scenario);
    pthread_barrier_init(&filled, NULL, THREADS + 1);
    for (size_t i = 1; i <= THREADS; i++)
        pthread_create(&thread, NULL, fill_and_wait, &batches[i]);
    pthread_barrier_wait(&filled);
    make_large_blocks();
    if (strcmp(scenario, "busy") == 0)
        pthread_create(&thread, NULL, churn, NULL);
    fill(&batches[0], 0, 20000);
    if (strncmp(scenario, "overwritten", strlen("overwritten")) == 0)
        damage(scenario);
    else
        describe_all();
    if (strcmp(scenario, "forked") == 0 && fork() != 0)
        return wait(NULL) < 0;
    passing = NULL;
    wipe_stack();
    SAY("ready %d\n", (int)getpid());
    // Each byte asks for a new block, and the end of an older one.
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        later_block = malloc(LATER_BYTES);
        free(large_blocks[1]);
        large_blocks[1] = NULL;
        SAY("done\n");
    }
    _exit(0);
}
