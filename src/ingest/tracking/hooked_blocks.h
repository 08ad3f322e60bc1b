// Finds the blocks of hooked heaps that end with no call of their own: those in a pool that is
// released, and those that lie in a block that ends. A zeroed set is ready.
//
// Its lists may hold blocks that have been freed since, and drop those as they grow.
#pragma once

#include "trace/write/builder.h"

struct hooked_block {
    uint64_t address, birth;
    uint64_t pool; // 0 for none.
    struct heap_id heap;
};

typedef ARRAY(struct hooked_block) hooked_block_array;

struct hooked_list {
    hooked_block_array blocks;
    size_t tidy_at;
    uint64_t key;
};

struct hooked_lists {
    struct map places; // By key: 1 + its place in `all`.
    ARRAY(struct hooked_list) all;
};

struct hooked_blocks {
    struct hooked_lists by_page, by_pool;
    struct hooked_lists being_released; // By pool.
};

void hooked_blocks_free(struct hooked_blocks *hooked);

// Both after the block's birth.
void hooked_blocks_add(struct hooked_blocks *hooked, struct builder *builder, struct heap_id heap,
                       uint64_t address);
void hooked_blocks_join_pool(struct hooked_blocks *hooked, struct builder *builder,
                             struct heap_id heap, uint64_t address, uint64_t pool);
// Of a live block; 0 if it is in none.
uint64_t hooked_blocks_pool_of(const struct hooked_blocks *hooked, struct heap_id heap,
                               uint64_t address);

// Sets the pool's blocks apart from those that it gets from now on.
void hooked_blocks_begin_release(struct hooked_blocks *hooked, struct heap_id heap, uint64_t pool);

// These add blocks to `taken`, and the caller must end those that are live. The second takes those
// that start in the range and were born no earlier than that position.
void hooked_blocks_take_released(struct hooked_blocks *hooked, struct heap_id heap, uint64_t pool,
                                 hooked_block_array *taken);
void hooked_blocks_take_within(struct hooked_blocks *hooked, struct range range,
                               uint64_t first_birth, hooked_block_array *taken);

// NULL in the cursor if it has ended.
struct live_cursor hooked_block_find(struct builder *builder, const struct hooked_block *block);

// The heap of the newest live block around the address, or 0. It looks through all of them.
struct heap_id hooked_blocks_container_of(const struct builder *builder, uint64_t address);
