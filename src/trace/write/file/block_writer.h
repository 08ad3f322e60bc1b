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

// Changes the block's ids to the file's.
static inline void block_give_file_ids(struct definition_writer *definitions, struct block *block) {
    block->site.value = file_id_of_site(definitions, block->site);
    block->thread.value = file_id_of_thread(definitions, block->thread);
    block->scope.value = file_id_of_scope(definitions, block->scope);
}

// What a row says, before its columns are coded. Ids are the file's.
struct block_row {
    uint64_t birth, address, size;
    uint32_t site, thread, scope;
    uint32_t flags, growth;
    uint64_t birth_ns; // Only of an older block.
    // Only of one that dies.
    uint64_t death;
    uint32_t free_stack, free_thread;
};

static inline struct block_row block_row_of(const struct block *block) {
    return (struct block_row){.birth = block->birth,
                              .address = block->address,
                              .size = block->size,
                              .site = block->site.value,
                              .thread = block->thread.value,
                              .scope = block->scope.value,
                              .flags = block->is_from_realloc ? BLOCK_FROM_REALLOC : 0,
                              .growth = block->growth,
                              .birth_ns = block->birth_ns};
}

static inline uint32_t block_flags_of_death(enum death_cause cause, enum call_form form,
                                            bool is_temporary) {
    return (uint32_t)is_temporary * BLOCK_IS_TEMPORARY | (uint32_t)cause << BLOCK_CAUSE_SHIFT |
           (uint32_t)form << BLOCK_FREE_FORM_SHIFT;
}

// `type` is the table's. A caller that names it as a constant gets only the code for that one.
__attribute__((always_inline)) static inline void
block_writer_encode(struct block_writer *writer, enum chunk_type type, struct block_row block) {
    bool is_older = type == CHUNK_DEATHS || type == CHUNK_CHECKPOINT;
    uint64_t *last_address = &writer->last_address[address_class(block.size)];
    uint64_t row[BLOCK_COLUMNS] = {
        [BLOCK_BIRTH] = block.birth - writer->last_birth,
        [BLOCK_SIZE] = block.size,
        [BLOCK_ADDRESS] = zigzag_encode(block.address - *last_address),
        [BLOCK_SITE] = block.site,
        [BLOCK_THREAD] = block.thread,
        [BLOCK_SCOPE] = block.scope,
        [BLOCK_FLAGS] = block.flags,
        [BLOCK_GROWTH] = block.growth,
    };
    writer->last_birth = block.birth;
    *last_address = block.address;
    if (is_older) {
        uint64_t tick = block.birth_ns / writer->tick_ns;
        row[BLOCK_BIRTH_TIME] = tick - writer->last_birth_tick;
        writer->last_birth_tick = tick;
    }
    if (type == CHUNK_DEATHS || type == CHUNK_LOCAL_BLOCKS) {
        uint32_t *last_stack = &writer->last_free_stack[block.site % FREE_STACK_MEMORY];
        row[BLOCK_DEATH] = block.death - (is_older ? writer->span_position : block.birth);
        row[BLOCK_FREE_THREAD] = block.thread ^ block.free_thread;
        row[BLOCK_FREE_STACK] =
            (block.free_stack + 1) & -(uint32_t)(block.free_stack != *last_stack);
        *last_stack = block.free_stack;
    }
    table_writer_add(&writer->file->table, row, BLOCK_COLUMNS);
}

static inline bool block_writer_is_temporary(const struct block_writer *writer,
                                             const struct block_life *life) {
    return life->death.is_temporary && life->block.birth >= writer->first_position;
}
