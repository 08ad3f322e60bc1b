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
    struct definition_writer *definitions; // NULL if the ids are always the file's.
    struct chunk_writer *file;
    uint32_t tick_ns;
    uint64_t first_position; // The file's: older blocks are never called temporary in it.

    enum chunk_type type;
    bool has_older_blocks;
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
// The block with the file's ids.
struct block block_in_file(struct definition_writer *definitions, const struct block *block);
void block_writer_end(struct block_writer *writer);

// As block_writer_add(), for a block and a death whose ids are the file's already.
__attribute__((always_inline)) static inline void block_writer_encode(struct block_writer *writer,
                                                                      const struct block *block,
                                                                      const struct death *death) {
    uint64_t *last_address = &writer->last_address[address_class(block->size)];
    uint64_t row[BLOCK_COLUMNS] = {
        [BLOCK_BIRTH] = block->birth - writer->last_birth,
        [BLOCK_SIZE] = block->size,
        [BLOCK_ADDRESS] = zigzag_encode(block->address - *last_address),
        [BLOCK_SITE] = block->site.value,
        [BLOCK_THREAD] = block->thread.value,
        [BLOCK_SCOPE] = block->scope.value,
        [BLOCK_FLAGS] = block->is_from_realloc ? BLOCK_FROM_REALLOC : 0,
        [BLOCK_GROWTH] = block->growth,
    };
    writer->last_birth = block->birth;
    *last_address = block->address;
    if (writer->has_older_blocks) {
        uint64_t tick = block->birth_ns / writer->tick_ns;
        row[BLOCK_BIRTH_TIME] = tick - writer->last_birth_tick;
        writer->last_birth_tick = tick;
    }
    if (death) {
        bool is_temporary = death->is_temporary & (block->birth >= writer->first_position);
        uint32_t *last_stack = &writer->last_free_stack[block->site.value % FREE_STACK_MEMORY];
        row[BLOCK_DEATH] =
            death->position - (writer->has_older_blocks ? writer->span_position : block->birth);
        row[BLOCK_FLAGS] |= (uint64_t)is_temporary * BLOCK_IS_TEMPORARY |
                            (uint64_t)death->cause << BLOCK_CAUSE_SHIFT |
                            (uint64_t)death->form << BLOCK_FREE_FORM_SHIFT;
        row[BLOCK_FREE_THREAD] = block->thread.value ^ death->thread.value;
        row[BLOCK_FREE_STACK] =
            (death->stack.value != *last_stack) * (death->stack.value + (uint64_t)1);
        *last_stack = death->stack.value;
        writer->remembers_free_stacks = true;
    }
    table_writer_add(&writer->file->table, row, BLOCK_COLUMNS);
}

static inline bool block_writer_is_temporary(const struct block_writer *writer,
                                             const struct block_life *life) {
    return life->death.is_temporary && life->block.birth >= writer->first_position;
}
