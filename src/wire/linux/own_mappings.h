// The mappings that system_map() has made, for a snapshot to leave out of the roots. Linux marks
// them by their flags too, but gVisor does not, and joins them with their neighbours.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

// Any beyond these are known by their flags alone.
enum { OWN_MAPPINGS_MOST = 4096 };

struct own_mapping {
    _Atomic uint64_t start_addr; // 0 in an unused place.
    _Atomic uint64_t size_bytes;
};

void own_mappings_add(const void *memory, size_t size_bytes);
// Before it is unmapped.
void own_mappings_remove(const void *memory);

// OWN_MAPPINGS_MOST of them.
const struct own_mapping *own_mappings_table(void);
