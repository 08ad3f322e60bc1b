// What a snapshot needs to know and the events do not say. The runtime keeps it in the program's
// own memory, where it costs no record and a forked child inherits it. The recorder reads it from
// there while the program is stopped, and trusts none of it.
#pragma once

#include "wire/linux/glibc_layout.h"

#include <stdatomic.h>
#include <stddef.h>

enum hint_kind {
    // By the address of a page: the usable size that the program was told of blocks starting there.
    HINT_USABLE_IN_PAGE = 1,
    // By a size to ask for: the usable size that the program was told such a block would have.
    HINT_USABLE_FOR_SIZE,
    // By a return address: where the name of the allocation function is that is called there.
    // Calls of malloc have none.
    HINT_FUNCTION_CALLED,
};

enum { HINT_KIND_SHIFT = 60, HINT_PAGE_BYTES = 4096, HINT_TABLE_COUNT = 8, HINTS_IN_BUCKET = 4 };

struct hint {
    _Atomic uint64_t key; // 0 while it is free. It is set once.
    _Atomic uint64_t value;
};

// How to find the type of one of CPython's objects. Zeros in a process with no Python.
struct python_hints {
    uint64_t type_type_addr;                     // Of `type` itself.
    uint16_t object_type, type_name, type_flags; // The offsets of ob_type, tp_name and tp_flags.
    uint16_t is_free_threaded;
};

// The hints are in hash tables, each four times as large as the one before. A hint whose bucket is
// full goes to the next table, which is mapped then. So nothing ever moves, and no lock is needed.
struct snapshot_hints {
    struct glibc_descriptor_layout descriptor; // Zeros if glibc does not tell.
    uint64_t executable_addr;                  // Any address in it.
    uint64_t default_suppressions_addr;        // An exported __lsan_default_suppressions, or 0.
    uint64_t main_arena_addr;                  // glibc's, if the executable has it; otherwise 0.
    uint64_t own_mappings_addr;                // Of the table in own_mappings.h.
    _Atomic uint64_t table_addrs[HINT_TABLE_COUNT];
    struct python_hints python;
};

static inline uint64_t hint_key(enum hint_kind kind, uint64_t subject) {
    return (uint64_t)kind << HINT_KIND_SHIFT | subject;
}

static inline enum hint_kind hint_kind_of(uint64_t key) {
    return (enum hint_kind)(key >> HINT_KIND_SHIFT);
}

static inline size_t hint_table_buckets(size_t table) {
    return (size_t)256 << 2 * table;
}

static inline size_t hint_table_bytes(size_t table) {
    return hint_table_buckets(table) * HINTS_IN_BUCKET * sizeof(struct hint);
}
