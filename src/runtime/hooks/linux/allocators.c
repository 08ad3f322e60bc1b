#include "runtime/hooks/linux/allocators.h"

enum { ALLOCATOR_COUNT = 3 };

static const struct allocator *const ALLOCATORS[ALLOCATOR_COUNT] = {
    &hooks_jemalloc, &hooks_tcmalloc, &hooks_mimalloc};

static const struct link_map *hooked[ALLOCATOR_COUNT];

void hooks_allocators_start(void) {
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++) {
        const struct allocator *allocator = ALLOCATORS[i];
        const struct link_map *module = loader_find(loader_first_module(), allocator->mark).module;
        // An executable calls its own functions directly.
        if (!module || module == loader_first_module())
            continue;
        if (allocator->start)
            allocator->start(module);
        if (entry_points_hook(module, allocator->entries, allocator->entry_count, true))
            hooked[i] = module;
    }
}

bool hooks_allocators_cover(const struct link_map *module) {
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++)
        if (hooked[i] == module)
            return true;
    return false;
}

const char *hooks_allocators_missed(const struct link_map *module) {
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++)
        if (hooked[i] != module && loader_symbol(module, ALLOCATORS[i]->mark))
            return ALLOCATORS[i]->mark;
    return NULL;
}
