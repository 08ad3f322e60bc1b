// All that memtrace assumes of musl's private structures on x86-64. It holds from 1.2.1 on.
//
// As with glibc's, nothing is taken on trust: the runtime checks where a thread's id is before it
// records, and a snapshot claims for the heap only what links up as described here.
#pragma once

#include <stdint.h>

// ---- The heap
//
// Blocks are slots of a group. A group is a mapping of its own, or a slot of a larger group. Its
// first word points to its record, which lies elsewhere and points back.

struct musl_group_record {
    uint64_t previous, next;
    uint64_t group;
    uint32_t available_slots, freed_slots;
    uint64_t shape; // From MUSL_MAPPED_PAGES_SHIFT up, the size of its mapping, or 0 for a slot.
};

enum { MUSL_MAPPED_PAGES_SHIFT = 12 };

// ---- Threads
//
// A thread has one mapping: a guard, its stack, its thread-local variables and its descriptor,
// where the thread pointer points. The mapping goes when the thread is joined.

struct musl_descriptor {
    uint64_t self;
    uint64_t dtv; // Entry 0 has the count, and entry n the variables of the nth module with any.
    uint64_t previous, next, system_call_entry, canary;
    uint32_t tid;
    int32_t error_number;
    uint32_t detach_state, cancel, flags, padding;
    uint64_t mapping, mapping_bytes;
    uint64_t stack_top, stack_bytes; // 0 in the first thread.
    uint64_t guard_bytes;
    uint64_t result, cleanup_handlers, specific_values;
};
