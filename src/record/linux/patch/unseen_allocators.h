// Notices what a module has of an allocator beyond the functions that can be recorded, so that the
// trace says what it lacks.
#pragma once

#include "record/linux/patch/planner.h"

// For a stripped module in which no allocator was found by name. Its messages give one away.
void unseen_warn_of_nameless_allocator(struct planner *planner);

// After the allocator's known entry points are in the plan. Any other that is named like one gives
// a warning when the program calls it.
void unseen_watch_unknown_entries(struct planner *planner, enum patch_group allocator,
                                  const char *prefix);
