// Encodes the four tables of blocks. Rows are added in order of birth.
//
// Each column is turned into numbers that are mostly small or repeated, which is what makes its
// byte planes compress. A birth is the step from the row before. A death is the distance from its
// birth, or from the start of the span. An address is the step from the last block of about that
// size, since allocators keep those together. The freeing thread is stored XOR the allocating one,
// and the freeing stack is 0 when it is the same as last time for that site. Each table starts
// afresh, so that it can be read alone. trace/read/block_rows.c undoes all this.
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
