// Tells whether a block's first word points to a C++ vtable, whose symbol then names its class.
#pragma once

#include "ingest/records/address_space.h"
#include "record/linux/snapshot/process/process_memory.h"

struct vtables {
    const struct process_memory *memory;
    struct address_space *space;
    struct range_map modules; // Tags are places in the space's list.
    struct map frames;        // By address: 1 + its frame, which may be none.
};

void vtables_init(struct vtables *vtables, const struct process_memory *memory,
                  struct address_space *space);
void vtables_free(struct vtables *vtables);

// The frame that names it, or none.
struct frame_id vtables_find(struct vtables *vtables, uint64_t word);
