// Finds the allocators that are linked into a module, by their symbols, and plans their patches.
#pragma once

#include "record/linux/patch/planner.h"

// After the user's hooks, which may cover what an allocator was inlined into.
void allocator_search(struct planner *planner);
