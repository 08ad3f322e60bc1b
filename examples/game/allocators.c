#include "allocators.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static _Noreturn void out_of_memory(void) {
    fputs("game: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static size_t units_for(size_t size) {
    return (size + HEAP_UNIT_BYTES - 1) / HEAP_UNIT_BYTES;
}

void heap_init(struct heap *heap, const char *name) {
    heap->memory =
        mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (heap->memory == MAP_FAILED)
        out_of_memory();
    heap->id = memtrace_heap_create(name, MEMTRACE_PARENT_NONE, 0);
    memtrace_heap_add_core(heap->id, heap->memory, HEAP_BYTES);
}

void *heap_allocate(struct heap *heap, size_t size) {
    size_t wanted = units_for(size), run = 0, unit = heap->first_free;
    for (; run < wanted; unit++) {
        if (unit == sizeof heap->is_taken)
            out_of_memory();
        run = heap->is_taken[unit] ? 0 : run + 1;
        heap->first_free += heap->is_taken[unit] && heap->first_free == unit;
    }
    memset(heap->is_taken + unit - wanted, true, wanted);
    char *block = heap->memory + (unit - wanted) * HEAP_UNIT_BYTES;
    memtrace_allocate(heap->id, block, size);
    return memset(block, 0, size);
}

void heap_free(struct heap *heap, void *block, size_t size) {
    memtrace_free(heap->id, block);
    size_t unit = (size_t)((char *)block - heap->memory) / HEAP_UNIT_BYTES;
    memset(heap->is_taken + unit, false, units_for(size));
    heap->first_free = unit < heap->first_free ? unit : heap->first_free;
}

void pool_init(struct pool *pool, struct heap *heap, const char *name) {
    size_t size = (size_t)POOL_SLOTS * POOL_SLOT_BYTES;
    pool->memory = heap_allocate(heap, size);
    pool->id = memtrace_heap_create(name, MEMTRACE_PARENT_INFERRED, 0);
    memtrace_heap_add_core(pool->id, pool->memory, size);
}

void *pool_allocate(struct pool *pool, size_t size) {
    bool *slot = memchr(pool->is_taken, false, POOL_SLOTS);
    if (!slot || size > POOL_SLOT_BYTES)
        out_of_memory();
    *slot = true;
    char *block = pool->memory + (slot - pool->is_taken) * POOL_SLOT_BYTES;
    memtrace_allocate(pool->id, block, size);
    return block;
}

void pool_free(struct pool *pool, void *block) {
    memtrace_free(pool->id, block);
    pool->is_taken[((char *)block - pool->memory) / POOL_SLOT_BYTES] = false;
}

void arena_init(struct arena *arena, size_t size, const char *name) {
    *arena = (struct arena){.memory = malloc(size), .size = size};
    if (!arena->memory)
        out_of_memory();
    arena->id = memtrace_heap_create(name, MEMTRACE_PARENT_MALLOC, 0);
    memtrace_heap_add_core(arena->id, arena->memory, size);
}

void *arena_allocate(struct arena *arena, size_t size) {
    if (size > arena->size - arena->used)
        out_of_memory();
    char *block = arena->memory + arena->used;
    arena->used += size;
    memtrace_allocate(arena->id, block, size);
    return block;
}

void arena_reset(struct arena *arena) {
    memtrace_heap_reset(arena->id);
    arena->used = 0;
}

void arena_destroy(struct arena *arena) {
    arena_reset(arena);
    memtrace_heap_destroy(arena->id);
    free(arena->memory);
}
