// All that memtrace assumes of musl's private structures on x86-64. It holds from 1.2.1 on.
//
// As with glibc's, nothing is taken on trust: the runtime checks where a thread's id is before it
// records, and a snapshot claims for the heap only what links up as described here.
#pragma once

#include <stdint.h>

// ---- The heap
//
// Blocks are slots of a group. A group is a mapping of its own, a slot of a larger group, or slack
// around a module's variables that the loader has donated. Its first word points to its record,
// which lies in a page of records and points back.

struct musl_group_record {
    uint64_t previous, next;
    uint64_t group;
    uint32_t available_slots, freed_slots;
    uint64_t shape;
};

// The bits of a shape.
enum {
    MUSL_GROUP_IS_FREEABLE = 1 << 5, // Not a donated one.
    MUSL_SIZE_CLASS_SHIFT = 6,
    MUSL_SIZE_CLASS_MASK = 0x3f,
    MUSL_MAPPED_PAGES_SHIFT = 12, // 0 unless it is a mapping.
};

enum { MUSL_PAGE_RECORDS = 101, MUSL_UNIT_BYTES = 16 };

struct musl_record_page {
    uint64_t secret, next, record_count;
    struct musl_group_record records[MUSL_PAGE_RECORDS];
};

// It has a header of one unit, and one slot, of the class 3, 7, 11, 15 and so on. Those hold 4, 8,
// 15, 31 units and so on.
static inline uint64_t musl_donated_group_bytes(uint64_t size_class) {
    uint64_t power = UINT64_C(4) << size_class / 4;
    return (size_class < 8 ? power + 1 : power) * MUSL_UNIT_BYTES;
}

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
