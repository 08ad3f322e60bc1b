// The live blocks in order of address, to find the one that any address lies in.
#pragma once

#include "record/linux/snapshot/process_memory.h"
#include "trace/write/builder.h"

enum { NO_BLOCK = UINT32_MAX };

struct indexed_block {
    uint64_t address;
    uint32_t place;     // In the live table.
    uint32_t container; // The block that it lies in, or NO_BLOCK.
};

// A stretch of one block that no inner block covers.
struct block_piece {
    uint64_t start, end;
    uint32_t block;
};

struct index_region {
    uint64_t number;
    size_t first_slot;
};

struct block_index {
    const struct builder *builder;
    ARRAY(struct indexed_block) blocks; // An outer one comes before those inside it.
    ARRAY(struct block_piece) pieces;   // In order and apart.
    ARRAY(struct index_region) regions; // Those in which a piece starts.
    u32_array slots;                    // How many pieces start before each part of a region.
    uint64_t low, span;                 // No pointer to a block lies outside.
    size_t recent_region;
    bool has_nesting;
};

// Leaves out blocks that are not in the process's memory, such as those of an offset heap.
void block_index_build(struct block_index *index, const struct builder *builder,
                       const struct process_memory *memory);
void block_index_free(struct block_index *index);

static inline const struct block *block_index_get(const struct block_index *index, uint32_t block) {
    return &index->builder->live.blocks.items[index->blocks.items[block].place];
}

static inline bool block_index_may_hold(const struct block_index *index, uint64_t address) {
    return address - index->low < index->span;
}

// The innermost block that a pointer refers to, or NO_BLOCK.
uint32_t block_index_find(struct block_index *index, uint64_t address);
