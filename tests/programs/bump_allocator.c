// An allocator that never reuses memory, which makes it safe in signal handlers. Some of its
// functions call others through their symbols, as those of simple allocators do.
#include "common.h"

#include <malloc.h>
#include <stdatomic.h>

static char arena[256 << 20];
static atomic_size_t used;

void *bump_take(size_t alignment, size_t size) {
    alignment = alignment < 16 ? 16 : alignment;
    if (size > sizeof arena)
        return NULL;
    size_t room = sizeof size + alignment + size;
    size_t offset = atomic_fetch_add(&used, room);
    if (offset + room > sizeof arena)
        return NULL;
    size_t *block = (size_t *)(((uintptr_t)arena + offset + sizeof size + alignment) & -alignment);
    block[-1] = size;
    return block;
}

void *malloc(size_t size) {
    return bump_take(1, size);
}

void free(void *block) {
    (void)block;
}

void *calloc(size_t count, size_t size) {
    return keep(malloc(count * size));
}

void *realloc(void *old_block, size_t size) {
    void *block = malloc(size);
    if (block && old_block) {
        size_t old_size = ((size_t *)old_block)[-1];
        memcpy(block, old_block, old_size < size ? old_size : size);
        free(old_block);
    }
    return block;
}

void *memalign(size_t alignment, size_t size) {
    return bump_take(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return keep(memalign(alignment, size));
}

void *valloc(size_t size) {
    return keep(memalign(4096, size));
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = memalign(alignment, size);
    return 0;
}
