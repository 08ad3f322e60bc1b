// Where a heap walk has to look.
#pragma once

#include "base/containers/range_map.h"
#include "record/linux/snapshot/process/process_memory.h"

// All of it is borrowed.
struct heap_walk_source {
    const struct process_memory *memory;
    const struct range_map *libc_variables; // The main arena is somewhere in these.
    const struct range_map *thread_locals;  // Of the living threads.
};
