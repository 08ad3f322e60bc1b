#include "runtime/hooks/linux/allocators.h"

#include <string.h>

static const struct allocator *const ALLOCATORS[ALLOCATOR_COUNT] = {
    &hooks_jemalloc, &hooks_tcmalloc, &hooks_mimalloc};

struct hooked_allocator {
    const struct link_map *module; // NULL if the process has none, or it could not be hooked.
    const char *unknown_function;
};

static struct hooked_allocator hooked[ALLOCATOR_COUNT];

static bool matches(const char *pattern, const char *name) {
    size_t length = strlen(pattern), name_length = strlen(name);
    if (*pattern == '*')
        return name_length >= length - 1 &&
               strcmp(name + name_length - (length - 1), pattern + 1) == 0;
    if (pattern[length - 1] == '*')
        return strncmp(name, pattern, length - 1) == 0;
    return strcmp(name, pattern) == 0;
}

static bool matches_any(const char *const *patterns, const char *name) {
    for (; *patterns; patterns++)
        if (matches(*patterns, name))
            return true;
    return false;
}

static bool is_unknown(const void *context, const char *name) {
    const struct allocator *allocator = context;
    if (!matches_any(allocator->own_names, name))
        return false;
    for (size_t i = 0; i < allocator->entry_count; i++)
        if (strcmp(allocator->entries[i]->name, name) == 0)
            return false;
    return !matches_any(allocator->harmless_names, name);
}

static void *find_in(const void *module, const char *name) {
    return loader_find(module, name).address;
}

void hooks_allocators_start(void) {
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++) {
        const struct allocator *allocator = ALLOCATORS[i];
        const struct link_map *module = loader_find(loader_first_module(), allocator->mark).module;
        // An executable calls its own functions directly.
        if (!module || module == loader_first_module())
            continue;
        if (allocator->start)
            allocator->start(find_in, module);
        if (!entry_points_hook(module, allocator->entries, allocator->entry_count, true))
            continue;
        hooked[i] = (struct hooked_allocator){
            .module = module,
            .unknown_function = loader_first_function(module, is_unknown, allocator)};
    }
}

bool hooks_allocators_include(const struct link_map *module) {
    return hooks_allocators_cover(module) || hooks_allocators_missed(module);
}

bool hooks_allocators_cover(const struct link_map *module) {
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++)
        if (hooked[i].module == module)
            return true;
    return false;
}

bool hooks_allocators_have(const struct allocator *allocator) {
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++)
        if (ALLOCATORS[i] == allocator && hooked[i].module)
            return true;
    return false;
}

const char *hooks_allocators_missed(const struct link_map *module) {
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++)
        if (hooked[i].module != module && loader_symbol(module, ALLOCATORS[i]->mark))
            return ALLOCATORS[i]->mark;
    return NULL;
}

const char *hooks_allocators_unknown(const struct link_map *module) {
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++)
        if (hooked[i].module == module && hooked[i].unknown_function)
            return hooked[i].unknown_function;
    return NULL;
}

static bool is_among(const void *patterns, const char *name) {
    return matches_any(patterns, name);
}

bool hooks_allocators_operators_are_imported(void) {
    static const char *const OPERATORS[] = {"tc_new*", "tc_delete*", "mi_new*", "mi_free*", NULL};
    const struct link_map *first = loader_first_module();
    if (!loader_find(first, "tc_new").module && !loader_find(first, "mi_new").module)
        return false;
    for (const struct link_map *module = first; module; module = module->l_next)
        if (loader_first_import(module, is_among, OPERATORS))
            return true;
    return false;
}
