// Recognises the memory of musl's malloc and of its threads, which it maps by calls that no hook
// sees. wire/linux/musl_layout.h describes both.
#pragma once

#include "base/containers/range_map.h"
#include "record/linux/snapshot/process/process_memory.h"
#include "wire/linux/musl_layout.h"

// False unless the thread pointer is that of a living thread of musl's.
bool musl_read_descriptor(const struct process_memory *memory, uint64_t thread_pointer,
                          struct musl_descriptor *descriptor);

// Adds the heap's groups and records, and the stacks of threads that have ended but are not joined.
void musl_find_dead_memory(struct range_map *dead, const struct process_memory *memory);
