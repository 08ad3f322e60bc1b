#include "base/os/source.h"

#include "base/memory.h"

#include <stdlib.h>

void *source_create(size_t struct_bytes, const struct source_methods *methods, const char *name) {
    struct source *source = memory_zeroed(1, struct_bytes);
    source->methods = methods;
    source->name = memory_copy_text(name);
    atomic_init(&source->owners, 1);
    return source;
}

struct source *source_retain(struct source *source) {
    atomic_fetch_add(&source->owners, 1);
    return source;
}

void source_release(struct source *source) {
    if (!source || atomic_fetch_sub(&source->owners, 1) > 1)
        return;
    source->methods->close(source);
    free(source->name);
    free(source);
}

void source_cleanup(struct source **source) {
    source_release(*source);
}

bool source_read(struct source *source, uint64_t offset, void *data, size_t size,
                 size_t *read_bytes, struct error *err) {
    *read_bytes = 0;
    return source->methods->read(source, offset, data, size, read_bytes, err);
}

bool source_try_read(struct source *source, uint64_t offset, void *data, size_t size) {
    size_t read_bytes;
    struct error ignored;
    return source_read(source, offset, data, size, &read_bytes, &ignored) && read_bytes == size;
}

uint64_t source_size_bytes(struct source *source) {
    return source->methods->size_bytes(source);
}

bool source_is_being_written(struct source *source) {
    return source->methods->is_being_written(source);
}
