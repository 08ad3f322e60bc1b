// How the live blocks lie in their heaps' ranges at a moment, and who is to blame for the holes.
//
// The live blocks come sorted by heap and address, and one pass over them does it all. Two ranges
// are open at a time: the core under way, and the run of blocks outside any core. Each block fills
// the cells of the one that it lies in, and the distance from the block before it is a gap.
#pragma once

#include "analysis/select/moment.h"
#include "analysis/space/layout.h"
#include "analysis/space/splitters.h"
#include "analysis/tree/branch.h"

enum { FRAGMENTATION_MOST_CELLS = 1 << 23 };

// A core or a part of an arena of glibc's; or, for blocks that lie in neither, the whole pages
// around a run of them.
struct heap_range {
    struct heap_id heap;
    bool is_core;
    uint64_t arena; // See arena_shares.h. 0 outside any.
    uint64_t start, end;
    uint64_t used, block_count, largest_free;
    u64_array cells;           // Bytes used.
    ARRAY(struct amount) gaps; // By power_class() of their size.
    struct splitters splitters;
    // Those that overlap the pages for which the branch is blamed, in each of the two tallies.
    u64_array blame_cells, mostly_empty_cells;
};

struct fragmentation {
    uint64_t cell_bytes;
    ARRAY(struct heap_range) ranges; // By heap, then by address.
    struct tally blame, mostly_empty;
    struct branch *branch; // Borrowed; may be NULL.
};

// Only the filter on heaps changes the ranges; the others narrow the blame.
// Set `cell_bytes` and the tallies' keys, and call fragmentation_free() whatever this returns.
bool fragmentation_make(struct fragmentation *result, const struct trace *trace,
                        const struct filters *filters, struct moment at, struct error *err);
void fragmentation_free(struct fragmentation *result);

// The bytes of a cell: the last one of a range may be short.
static inline uint64_t heap_range_cell_bytes(const struct heap_range *range, uint64_t cell_bytes,
                                             size_t cell) {
    return min_u64(cell_bytes, range->end - range->start - cell * cell_bytes);
}
