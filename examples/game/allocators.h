// The game's three allocators. Each tells memtrace what it does, with one call beside each of its
// own.
#pragma once

#include <memtrace/memtrace.h>
#include <stdbool.h>

enum { HEAP_BYTES = 16 << 20, HEAP_UNIT_BYTES = 64, POOL_SLOTS = 1024, POOL_SLOT_BYTES = 96 };

// Blocks of any size, first fit.
struct heap {
    memtrace_heap id;
    char *memory;
    bool is_taken[HEAP_BYTES / HEAP_UNIT_BYTES];
    size_t first_free;
};

void heap_init(struct heap *heap, const char *name);
void *heap_allocate(struct heap *heap, size_t size);
void heap_free(struct heap *heap, void *block, size_t size);

// Blocks of one size, inside one block of a heap.
struct pool {
    memtrace_heap id;
    char *memory;
    bool is_taken[POOL_SLOTS];
};

void pool_init(struct pool *pool, struct heap *heap, const char *name);
void *pool_allocate(struct pool *pool, size_t size);
void pool_free(struct pool *pool, void *block);

// Blocks that all go at once, inside one block from malloc.
struct arena {
    memtrace_heap id;
    char *memory;
    size_t used, size;
};

void arena_init(struct arena *arena, size_t size, const char *name);
void *arena_allocate(struct arena *arena, size_t size);
void arena_reset(struct arena *arena);
void arena_destroy(struct arena *arena);
