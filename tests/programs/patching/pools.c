// Pools in the manner of nginx's and PostgreSQL's, which know nothing of memtrace.
#include "../common.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { CHUNK_BYTES = 1 << 16, ALIGNMENT = 16 };

struct pool {
    char *chunk, *next;
    void (*on_reset)(void);
};

static jmp_buf out_of_memory;

static struct pool pool_on(void *chunk) {
    return (struct pool){.chunk = chunk, .next = chunk};
}

FRAME void *pool_alloc(struct pool *pool, size_t size) {
    if (size > CHUNK_BYTES)
        longjmp(out_of_memory, 1);
    void *block = pool->next;
    pool->next += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return block;
}

FRAME void *pool_calloc(struct pool *pool, size_t count, size_t size) {
    return memset(pool_alloc(pool, count * size), 0, count * size);
}

// A tail call.
FRAME void *pool_alloc_small(struct pool *pool, size_t size) {
    return pool_alloc(pool, size);
}

static struct pool *current;

FRAME void *pool_resize(void *block, size_t size) {
    return size > CHUNK_BYTES ? NULL : memmove(pool_alloc(current, size), block, ALIGNMENT);
}

FRAME void pool_free(void *block) {
    keep(block);
    memset(block, 0, ALIGNMENT);
}

FRAME void pool_reset(struct pool *pool) {
    if (pool->on_reset)
        pool->on_reset();
    pool->next = pool->chunk;
}

FRAME void each_function(void) {
    struct pool pool = pool_on(malloc(CHUNK_BYTES));
    current = &pool;
    pool_free(announce(pool_alloc(&pool, 100), 100));
    pool_free(announce(pool_calloc(&pool, 3, 50), 150));
    void *small = announce(pool_alloc_small(&pool, 20), 20);
    CHECK(!pool_resize(small, opaque(2 * CHUNK_BYTES)));
    pool_free(announce(pool_resize(small, 300), 300));
    if (!setjmp(out_of_memory))
        pool_alloc(&pool, opaque(2 * CHUNK_BYTES));
    pool_free(announce(pool_alloc(&pool, 77), 77));
    free(pool.chunk);
    keep(NULL);
}

static void *cleaned_up;

FRAME static void clean_up(void) {
    pool_free(cleaned_up);
    keep(NULL);
}

// Only the blocks of 22 and 55 bytes stay.
FRAME void resets(void) {
    struct pool first = pool_on(malloc(CHUNK_BYTES)), second = pool_on(malloc(CHUNK_BYTES));
    current = &first;
    pool_alloc(&first, 11);
    pool_alloc(&second, 22);
    pool_resize(pool_alloc(&first, 16), 33);
    cleaned_up = pool_alloc(&first, 44);
    first.on_reset = clean_up;
    pool_reset(&first);
    keep(pool_alloc(&first, 55));
}

// Only the block of 22 bytes stays.
FRAME void containers(void) {
    struct pool first = pool_on(malloc(CHUNK_BYTES)), second = pool_on(malloc(CHUNK_BYTES));
    struct pool mapped = pool_on(
        mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (int i = 0; i < 1000; i++)
        pool_alloc(&first, 11);
    pool_alloc(&second, 22);
    pool_alloc(&second, 33);
    pool_alloc(&mapped, 44);
    free(first.chunk);
    CHECK(realloc(second.chunk, 32) == second.chunk);
    munmap(mapped.chunk, CHUNK_BYTES);
    keep(NULL);
}

FRAME void frees_twice(void) {
    struct pool pool = pool_on(malloc(CHUNK_BYTES));
    void *block = pool_alloc(&pool, 40);
    pool_free(block);
    pool_free(block);
    keep(NULL);
}

// One address goes out in turn through each of two functions.
FRAME void alternates(void) {
    struct pool pool = pool_on(malloc(CHUNK_BYTES));
    for (int i = 0; i < 40; i++) {
        pool_free(i % 2 ? pool_alloc(&pool, 16) : pool_alloc_small(&pool, 16));
        pool_reset(&pool);
    }
}

FRAME void forks(void) {
    struct pool pool = pool_on(malloc(CHUNK_BYTES));
    pool_alloc(&pool, 11);
    if (fork() == 0) {
        pool_alloc(&pool, 22);
        pool_reset(&pool);
        free(pool.chunk);
        exit(0);
    }
    wait(NULL);
}

struct result {
    void *block;
    long sum;
};

// Its other arguments are in vector registers and on the stack, and it returns two words.
FRAME struct result wide_alloc(double scale, size_t size, long a, long b, long c, long d, long e,
                               long f, long g, double offset) {
    static char space[CHUNK_BYTES];
    return (struct result){.block = space + size,
                           .sum = (long)(scale * (double)(a + b + c + d + e + f + g) + offset)};
}

FRAME void wide_signature(void) {
    struct result result = wide_alloc(2.0, 48, 1, 2, 3, 4, 5, 600, 7000, 5.0);
    CHECK(result.sum == 15235);
    announce(result.block, 48);
}

int main(int argc, char **argv) {
    SCENARIO(each_function)
    SCENARIO(resets)
    SCENARIO(containers)
    SCENARIO(frees_twice)
    SCENARIO(alternates)
    SCENARIO(forks)
    SCENARIO(wide_signature)
    return NO_SUCH_SCENARIO;
}
