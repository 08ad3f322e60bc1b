// The blocks that are live at a position, in order of address. Memory is bounded for any number.
#pragma once

#include "analysis/select/filters.h"
#include "analysis/tree/tally.h"
#include "base/containers/sorter.h"

enum { PAGE_BYTES = 4096 };

static inline uint64_t page_start(uint64_t address) {
    return address - address % PAGE_BYTES;
}

static inline uint64_t page_end(uint64_t address) {
    return add_saturating(page_start(address), PAGE_BYTES);
}

// The end of the last page that a block has a byte in. One of no bytes holds its address.
static inline uint64_t page_end_of_block(uint64_t start, uint64_t end) {
    return page_end(end > start ? end - 1 : end);
}

struct placed_block {
    uint64_t start, end;
    struct group_key key;
    struct heap_id heap;
    bool is_selected;
};

struct layout_request {
    uint64_t position;
    const bool *heaps; // Those to take, by id; NULL for all.
    const struct selection *selection;
    unsigned keys;
    bool goes_by_heap; // One heap after the other.
};

// For qsort, of placed blocks: by address, with an outer one before those that start it.
int layout_compare(const void *left, const void *right);

// Call sorter_free() whatever this returns.
bool layout_make(struct sorter *layout, const struct trace *trace, struct layout_request request,
                 struct error *err);
// `*block` is NULL at the end, and lasts until the next call.
bool layout_next(struct sorter *layout, const struct placed_block **block, struct error *err);
