// Where the parts of a pool lie in this process.
//
// A recorder maps all of a pool at once. A program maps the header, and then a segment whenever it
// runs out of buffers, since all of its address space counts against its own limits. It keeps no
// descriptor to map them with. Instead it keeps the first page of the next segment mapped, and
// extends that mapping by a segment, which leaves it with the first page of the one after.
#pragma once

#include "wire/pool.h"

#include <stdbool.h>

struct pool_view {
    struct pool *pool;
    uint32_t buffer_count; // Of the whole pool: our own copy, which the other side cannot change.
    // Released after the segment's pointer is stored.
    _Atomic uint32_t segment_count;
    char *next_page; // POOL_PAGE_BYTES of the next segment. NULL if the pool is not shared.
    struct pool_segment *segments[POOL_MAX_SEGMENTS];
};

// Each of these takes a view that starts as zeros.

// Of a pool that is mapped whole.
void pool_view_of_whole(struct pool_view *view, struct pool *pool, uint32_t buffer_count);
// Of a shared pool of which the header and POOL_PAGE_BYTES more are mapped.
void pool_view_of_header(struct pool_view *view, struct pool *pool, uint32_t buffer_count);
// Makes a pool that only this process sees. False when there is no memory.
bool pool_view_create(struct pool_view *view, uint32_t buffer_count);

// Maps one more segment. False when there is none, or no room for it. One thread at a time.
bool pool_view_grow(struct pool_view *view);

static inline uint32_t pool_view_segments(const struct pool_view *view) {
    return atomic_load_explicit(&view->segment_count, memory_order_acquire);
}

// These two must lie in a segment that is mapped.
static inline struct pool_ring *pool_view_ring(const struct pool_view *view, size_t index) {
    return &view->segments[index / POOL_SEGMENT_RINGS]->rings[index % POOL_SEGMENT_RINGS];
}

static inline uint64_t *pool_view_buffer(const struct pool_view *view, size_t index) {
    return view->segments[index / POOL_SEGMENT_BUFFERS]->buffers[index % POOL_SEGMENT_BUFFERS];
}
