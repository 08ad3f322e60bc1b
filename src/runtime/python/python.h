// Finds CPython in the process, and follows its life: the stacks then hold its frames (frames.h),
// and its small objects get a heap (small_objects.h).
#pragma once

#include <link.h>

// The table of modules calls these, locked. A module that is added may not be relocated yet.
void python_add_module(const struct link_map *module, const char *path, uintptr_t start_addr,
                       uintptr_t end_addr);
void python_remove_module(uintptr_t start_addr);

// As each recording begins, a forked child's too, and before it has events.
void python_begin_recording(void);
