#include "wire/pool_view.h"

#include "wire/system.h"

void pool_view_of_whole(struct pool_view *view, struct pool *pool, uint32_t buffer_count) {
    struct pool_segment *segments = (struct pool_segment *)((char *)pool + POOL_HEADER_BYTES);
    view->pool = pool;
    view->buffer_count = buffer_count;
    for (uint32_t i = 0; i < buffer_count / POOL_SEGMENT_BUFFERS; i++)
        view->segments[i] = &segments[i];
    atomic_store(&view->segment_count, buffer_count / POOL_SEGMENT_BUFFERS);
}

void pool_view_of_header(struct pool_view *view, struct pool *pool, uint32_t buffer_count) {
    view->pool = pool;
    view->buffer_count = buffer_count;
    view->next_page = (char *)pool + POOL_HEADER_BYTES;
}

bool pool_view_create(struct pool_view *view, uint32_t buffer_count) {
    view->pool = system_map(POOL_HEADER_BYTES);
    view->buffer_count = buffer_count;
    return view->pool != NULL;
}

static void *map_segment(struct pool_view *view) {
    size_t size_bytes = sizeof(struct pool_segment);
    if (!view->next_page)
        return system_map(size_bytes);
    // After the last segment, that page lies beyond the pool's end, where nothing touches it.
    char *segment = system_extend(view->next_page, POOL_PAGE_BYTES, size_bytes + POOL_PAGE_BYTES);
    if (segment)
        view->next_page = segment + size_bytes;
    return segment;
}

bool pool_view_grow(struct pool_view *view) {
    uint32_t count = pool_view_segments(view);
    if (count == view->buffer_count / POOL_SEGMENT_BUFFERS)
        return false;
    view->segments[count] = map_segment(view);
    if (!view->segments[count])
        return false;
    atomic_store_explicit(&view->segment_count, count + 1, memory_order_release);
    return true;
}
