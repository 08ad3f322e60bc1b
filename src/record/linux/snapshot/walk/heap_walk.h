// Finds the blocks of glibc's malloc in a stopped process, by reading its memory alone.
//
// The memory is trusted no more than a file: the program may have overwritten any of it. So each
// part is checked against another. The arenas must form a ring, the chunks of each must lead
// exactly to its end and add up to the size that it states, and every entry of a fast bin or a
// thread's cache must be one of those chunks. wire/linux/glibc_layout.h describes the structures.
#pragma once

#include "record/linux/snapshot/walk/walk_source.h"

struct walked_block {
    uint64_t address;
    uint64_t size; // The usable one.
};

// A zeroed one is empty.
struct walked_heap {
    ARRAY(struct walked_block) blocks; // Those in use, in order of address.
    struct range_map memory;           // The allocator's, with its blocks.
    uint64_t main_arena_addr;          // 0 if there is none, and so no glibc.
    uint64_t system_bytes;             // All that the allocator has taken.
    // The blocks that are mappings of their own do not add up to glibc's count of their bytes.
    bool has_doubtful_mappings;
};

// Fails if the heap is not sound. Call walked_heap_free() whatever this returns.
bool heap_walk(struct walked_heap *heap, struct heap_walk_source source, struct error *err);
void walked_heap_free(struct walked_heap *heap);
