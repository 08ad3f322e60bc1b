// Encodes the four tables of blocks. Rows are added in order of birth.
#pragma once

#include "trace/write/file/definition_writer.h"

struct block_writer {
    struct definition_writer *definitions;
    struct chunk_writer *file;
    uint32_t tick_ns;
    uint64_t first_position; // The file's: older blocks are never called temporary in it.

    enum chunk_type type;
    uint64_t span_position;
    uint64_t last_birth, last_birth_tick;
    uint64_t last_address[ADDRESS_CLASSES];
    uint32_t last_free_stack[FREE_STACK_MEMORY];
    bool remembers_free_stacks;
};

void block_writer_begin(struct block_writer *writer, enum chunk_type type, uint64_t span_position);
// `death` is NULL in the tables of births and of checkpoints.
void block_writer_add(struct block_writer *writer, const struct block *block,
                      const struct death *death);
void block_writer_end(struct block_writer *writer);

static inline bool block_writer_is_temporary(const struct block_writer *writer,
                                             const struct block_life *life) {
    return life->death.is_temporary && life->block.birth >= writer->first_position;
}
