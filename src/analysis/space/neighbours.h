// Guesses whether the gap between two blocks is their allocator's to hand out, for a heap that
// declares no cores.
#pragma once

#include "trace/model/range_state.h"
#include "trace/read/trace.h"

struct neighbours {
    const struct range_map *mappings; // Borrowed.
    struct range_map areas; // glibc's, as any RSS reading saw them: the break, and each arena.
};

// Call neighbours_free() whatever this returns.
bool neighbours_init(struct neighbours *neighbours, const struct trace *trace,
                     const struct range_state *ranges, struct error *err);
void neighbours_free(struct neighbours *neighbours);

bool neighbours_share_range(const struct neighbours *neighbours, bool is_malloc, struct range lower,
                            struct range upper);
