// Leaked blocks that keep each other alive, as two `shared_ptr`s do, and the members that close the
// circle. Cycles through the same members are added up as one.
#pragma once

#include "analysis/objects/graph/graph.h"
#include "trace/model/model.h"

// Ids in the list's texts.
struct cycle_step {
    uint32_t type;   // Or 0 if it is unknown.
    uint32_t member; // That leads to the next step, such as `.children[…]` or `+0x18`.
};

struct leaked_cycle {
    ARRAY(struct cycle_step) steps;
    uint64_t instances;
    struct amount held;         // All that they hold, and they themselves.
    uint64_t address, block_id; // Of a block in one of them.
};

// A zeroed one is empty.
struct leaked_cycles {
    ARRAY(struct leaked_cycle) all; // The largest first.
    struct strings texts;
};

// `direct` are the leaks that no other leads to. `is_indirect` tells those that they hold.
void leaked_cycles_find(struct leaked_cycles *cycles, const struct graph *graph,
                        const u32_array *direct, const bool *is_indirect);
void leaked_cycles_free(struct leaked_cycles *cycles);

// `Connection.session -> Session.connection -> Connection`. The caller frees it.
char *leaked_cycle_spell(const struct leaked_cycles *cycles, const struct leaked_cycle *cycle);
