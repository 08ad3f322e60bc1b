// Stops one thread of a process at a moment when it can load a library: outside the allocator, the
// loader and any signal handler, and with room on its own stack.
#pragma once

#include "record/linux/snapshot/process/stopped_threads.h"
#include "record/linux/snapshot/process/target.h"

// Leaves that thread alone in `threads`, and the others running.
bool safe_point_find(struct stopped_threads *threads, const struct target *target,
                     struct error *err);
