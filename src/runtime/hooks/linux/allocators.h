// The entry points that jemalloc, tcmalloc and mimalloc have beside the standard ones. Their blocks
// belong to the heap called malloc, since free() takes them too.
#pragma once

#include "runtime/hooks/linux/allocator.h"

enum { ALLOCATOR_COUNT = 3 };

// Whether the module is one of these allocators.
bool hooks_allocators_include(const struct link_map *module);
// And has its entry points hooked.
bool hooks_allocators_cover(const struct link_map *module);
// Whether any module is hooked as that allocator.
bool hooks_allocators_have(const struct allocator *allocator);

// If it is one whose entry points are not hooked, the name of one of them. Otherwise NULL.
const char *hooks_allocators_missed(const struct link_map *module);
// If it is hooked, but exports a function that we do not know, that function's name.
const char *hooks_allocators_unknown(const struct link_map *module);

// tcmalloc and mimalloc have new and delete under names of their own too, and allow mixing the two.
// Whether any module calls those.
bool hooks_allocators_operators_are_imported(void);
