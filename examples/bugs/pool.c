// A parser that takes its nodes from a pool of its own, where malloc cannot see them. docs/guide.md
// records the pool without changing this file.
#include <stdlib.h>

enum { POOL_BYTES = 1 << 20, WORDS = 5000 };

struct pool {
    char *memory;
    size_t used_bytes;
};

void *pool_alloc(struct pool *pool, size_t size) {
    void *block = pool->memory + pool->used_bytes;
    pool->used_bytes += size;
    return block;
}

void pool_reset(struct pool *pool) {
    pool->used_bytes = 0;
}

static void parse_word(struct pool *pool) {
    pool_alloc(pool, 16);
}

static void parse_comment(struct pool *pool) {
    pool_alloc(pool, 1024);
}

int main(void) {
    struct pool pool = {.memory = malloc(POOL_BYTES)};
    for (int word = 0; word < WORDS; word++) {
        parse_word(&pool);
        if (word % 10 == 0)
            parse_comment(&pool);
    }
    pool_reset(&pool);
    free(pool.memory);
}
