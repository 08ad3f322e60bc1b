// Which memory outside the blocks counts as roots, and whose it is.
//
// A root is a place that the program can read without first following a pointer to a block. No list
// of those places exists, since a program can get memory in ways that we do not see. So the map
// starts as all memory that has contents, and then loses what is known to be dead or not the
// program's:
//
//   - an allocator's memory, where freed blocks keep their old contents;
//   - our own, which holds the address of every recent block;
//   - each stack below its stack pointer, and the stacks of ended threads (thread_roots.h).
//
// Whatever is not recognised therefore stays a root. That can hide a leak, but never invents one.
// To keep it from being silent too, the map is checked against the blocks: one of malloc's that
// lies in a root shows that some allocator's memory was not recognised.
//
// Each step lays its ranges over those of the steps before, from the vaguest name to the most
// exact: an address, the call that mapped it, a module's variable, a thread, a function's frame.
#pragma once

#include "ingest/records/address_space.h"
#include "record/linux/snapshot/roots/hints.h"
#include "record/linux/snapshot/roots/thread_stacks.h"
#include "trace/model/snapshot.h"

// Memory, or registers, with one owner.
struct root_region {
    struct snapshot_root root; // Its frame is worked out when a pointer is found.

    // Of a function on a stack. The outermost has a depth of 1, and the rest of the thread 0.
    uint64_t return_addr;
    uint32_t depth;
    // With which its variables are found: its registers, and its caller's stack pointer or 0.
    struct thread_frame frame;
    uint64_t caller_stack_addr;

    // Of variables: their module, and their run-time address less their address in it.
    struct module_id module;
    uint64_t bias;
    bool is_c_library;

    uint32_t number; // 1 + its place among the snapshot's roots, once it has one.
};

struct register_value {
    uint64_t value;
    uint32_t region; // A place in the map's `regions`.
};

struct root_map {
    const struct process_memory *memory;
    const struct address_space *space;
    struct range_map ranges; // Tags are places in `regions`.
    ARRAY(struct root_region) regions;
    ARRAY(struct register_value) registers;
    // By root_map_key(): the depth of the outermost function that keeps this value in a register.
    struct map keeper_depths;

    struct range_map glibc_heap;
    struct range_map unexplained; // Anonymous, not in that heap, and mapped by no call that we saw.
    bool has_unknown_allocator;   // Its free memory is among the roots.
};

// Adds globals and mappings, and leaves out what is an allocator's or ours.
void root_map_build(struct root_map *roots, const struct process_memory *memory,
                    const struct address_space *space, const struct hints *hints, bool uses_musl);
void root_map_free(struct root_map *roots);

// It takes the place of whatever it overlaps. Returns its place in `regions`.
uint32_t root_map_add(struct root_map *roots, uint64_t start, uint64_t end,
                      struct root_region region);

// NULL where there is no root.
static inline struct root_region *root_map_at(const struct root_map *roots, uint64_t address) {
    const struct range *range = range_map_at(&roots->ranges, address);
    return range ? &roots->regions.items[range->tag] : NULL;
}

static inline uint64_t root_map_key(uint64_t tid, uint64_t value) {
    return value + hash_u64(tid);
}

bool module_is_c_library(const struct address_space *space, const struct loaded_module *module);
