// Which memory outside the blocks counts as roots, and whose it is.
#pragma once

#include "ingest/records/address_space.h"
#include "record/linux/snapshot/process_memory.h"
#include "trace/model/snapshot.h"

struct region {
    struct snapshot_root root; // Its frame is worked out when a pointer is found.
    uint64_t return_addr;      // Of a function on a stack.
    uint32_t depth;            // Of that function; 0 for the rest of its thread.
    struct module_id module;   // Of variables...
    uint64_t bias;             // ...and their run-time address less their address in it.
    bool is_c_library, is_unexplained;
    uint32_t number; // 1 + its place among the snapshot's roots, once it has one.
};

// A pointer that is not in memory.
struct loose_pointer {
    uint64_t value;
    uint32_t region;
};

struct root_map {
    const struct process_memory *memory;
    const struct address_space *space;
    struct range_map ranges; // Tags are places in `regions`.
    ARRAY(struct region) regions;
    ARRAY(struct loose_pointer) registers;
    // By root_map_key(): the depth of the outermost function that keeps this value in a register.
    struct map keepers;
};

// Adds globals and mappings, and leaves out what is an allocator's or ours.
void root_map_build(struct root_map *roots, const struct process_memory *memory,
                    const struct address_space *space);
void root_map_free(struct root_map *roots);

// It takes the place of whatever it overlaps. Returns its place.
uint32_t root_map_add(struct root_map *roots, uint64_t start, uint64_t end, struct region region);

static inline uint64_t root_map_key(uint64_t tid, uint64_t value) {
    return value + hash_u64(tid);
}

bool module_is_c_library(const struct address_space *space, const struct loaded_module *module);
