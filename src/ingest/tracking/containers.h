// Finds the live block that a range lies in, which tells a heap's parent. It follows only blocks
// as large as the ranges asked about so far. A zeroed set is ready.
#pragma once

#include "trace/write/builder.h"

struct container {
    uint64_t address, size, birth;
    struct heap_id heap;
};

struct containers {
    uint64_t least_bytes;           // 0 until the first question.
    ARRAY(struct container) blocks; // Oldest first. Some may have died.
    size_t tidy_at;
};

void containers_free(struct containers *containers);

static inline bool containers_want(const struct containers *containers, uint64_t size) {
    return containers->least_bytes - 1 < size;
}

// Just before the birth of a block that it wants.
void containers_add(struct containers *containers, struct builder *builder, struct heap_id heap,
                    uint64_t address, uint64_t size);

// The heap of the newest, and so the innermost, block around the range; or 0.
struct heap_id containers_find(struct containers *containers, struct builder *builder,
                               uint64_t address, uint64_t size);
