// The entry points that jemalloc, tcmalloc and mimalloc have beside the standard ones. Their blocks
// belong to the heap called malloc, since free() takes them too.
#pragma once

#include "runtime/linux/modules/entry_binding.h"

struct allocator {
    const char *mark; // A function that only this allocator has.
    const struct entry_point *const *entries;
    size_t entry_count;
    void (*start)(const struct link_map *module); // Finds what its special hooks call. May be NULL.
};

#define ALLOCATOR_DEFINE(name, mark, start, ENTRIES)                                               \
    ENTRIES(ENTRY_DEFINE)                                                                          \
    static const struct entry_point *const entries[] = {ENTRIES(ENTRY_LIST)};                      \
    _Static_assert(sizeof entries / sizeof *entries <= ENTRY_MOST_IN_MODULE, "too many");          \
    const struct allocator name = {mark, entries, sizeof entries / sizeof *entries, start}

extern INTERNAL const struct allocator hooks_jemalloc, hooks_tcmalloc, hooks_mimalloc;

// Whether the module is one of these allocators, with its entry points hooked.
bool hooks_allocators_cover(const struct link_map *module);
// If it is one whose entry points are not hooked, the name of one of them. Otherwise NULL.
const char *hooks_allocators_missed(const struct link_map *module);
