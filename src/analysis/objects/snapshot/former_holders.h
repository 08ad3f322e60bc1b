// Who held the blocks that have leaked by the exit, before the destructors ran. A global container
// of plain pointers frees its own nodes and nothing else, and is gone by the last snapshot.
#pragma once

#include "analysis/objects/snapshot/heap_graph.h"

struct former_holder {
    uint32_t expression;        // Such as `g_entries[…]`, among the texts.
    uint64_t address, block_id; // Of one block that it held.
    struct amount held;         // With the leaks that those blocks hold in turn.
};

// A zeroed list is empty.
struct former_holders {
    ARRAY(struct former_holder) all; // The most bytes first.
    struct strings texts;
};

// `leaked` has the births of the leaks in that snapshot. There are no holders unless it is the
// exit's, and the trace also has the one before the destructors.
bool former_holders_find(struct former_holders *holders, const struct trace *trace,
                         const struct snapshot_entry *snapshot, const struct map *leaked,
                         struct namer *namer, struct error *err);
void former_holders_free(struct former_holders *holders);
