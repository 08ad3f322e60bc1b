#include "ingest/legacy/window.h"

#include "base/os/file.h"

enum { READ_BYTES = 1 << 16 };

void window_free(struct window *window) {
    array_free(&window->bytes);
}

bool window_load(struct window *window, uint64_t offset, uint64_t size) {
    if (offset < window->start || offset > window->end || size > window->end - offset ||
        size >= SIZE_MAX)
        return false;
    size_t count = (size_t)min_u64(max_u64(size, READ_BYTES), window->end - offset);
    array_reserve(&window->bytes, count + 1);
    window->offset = offset;
    bool is_read = file_read_at(window->fd, window->bytes.items, count, offset);
    window->bytes.count = is_read ? count : 0;
    return is_read;
}
