// Finds the variable that a call's result goes into, as in `struct job *job = malloc(sizeof *job)`.
// DWARF says nothing of an allocation, but the variable's type is what the program takes it for.
#pragma once

#include "record/linux/snapshot/process/process_memory.h"
#include "record/linux/snapshot/types/process_types.h"

enum { MOST_RESULT_TYPES = 4 };

// What the variables point to. An inlined constructor adds those of its bases.
struct result_types {
    const struct data_type *items[MOST_RESULT_TYPES];
    size_t count;
    bool is_returned; // The function hands the result on to its caller.
};

struct result_types result_types_at(struct process_types *types,
                                    const struct process_memory *memory, uint64_t return_addr);
