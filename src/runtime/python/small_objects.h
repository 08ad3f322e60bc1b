// Records the blocks that Python's own allocator serves, by wrapping it. The program keeps that
// allocator, so the heap's layout is the real one.
//
// pymalloc passes large requests on to malloc(), whose hook records them. Its own blocks lie in its
// arenas, which are the heap's cores. mimalloc, in free-threaded builds, serves every size itself.
#pragma once

#include "runtime/python/memory_api.h"

#include <stdbool.h>

// Each time that Python starts. The name is that of its allocator, or NULL. `is_late` if it may
// have objects already.
void python_small_objects_start(const struct python_memory_api *api, const char *name,
                                bool is_late);
