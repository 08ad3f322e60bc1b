// A copy of the hints that the runtime keeps in the program's memory. A zeroed one is empty.
#pragma once

#include "base/containers/range_map.h"
#include "record/linux/snapshot/process/process_memory.h"
#include "wire/linux/snapshot_hints.h"

struct hints {
    struct glibc_descriptor_layout descriptor;
    uint64_t executable_addr, default_suppressions_addr, main_arena_addr;
    struct python_hints python;
    struct range_map own_mappings; // The runtime's.
    bool has_usable_sizes;
    // Only after a walk of the heap, which has found malloc's older blocks but no other heap's.
    bool is_walked;
    struct range_map walked_memory;
    struct map places; // By hint_key(): 1 + a place in `values`.
    u64_array values;
};

void hints_read(struct hints *hints, const struct process_memory *memory, uint64_t address);
void hints_free(struct hints *hints);

// 0 if there is none.
static inline uint64_t hints_get(const struct hints *hints, enum hint_kind kind, uint64_t subject) {
    uint32_t place = map_get(&hints->places, hint_key(kind, subject));
    return place ? hints->values.items[place - 1] : 0;
}
