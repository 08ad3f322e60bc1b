#include "trace/write/file/block_writer.h"

#include <string.h>

static bool has_older_blocks(enum chunk_type type) {
    return type == CHUNK_DEATHS || type == CHUNK_CHECKPOINT;
}

void block_writer_begin(struct block_writer *writer, enum chunk_type type, uint64_t span_position) {
    writer->type = type;
    writer->span_position = span_position;
    writer->last_birth = has_older_blocks(type) ? 0 : span_position;
    writer->last_birth_tick = 0;
    memset(writer->last_address, 0, sizeof writer->last_address);
    if (writer->remembers_free_stacks) {
        size_t used = min_u64(writer->definitions->ids[DEFINE_SITE].last + 1, FREE_STACK_MEMORY);
        memset(writer->last_free_stack, 0, used * sizeof *writer->last_free_stack);
    }
    writer->remembers_free_stacks = false;
}

static void fill_death(struct block_writer *writer, const struct block *block,
                       const struct death *death, uint64_t row[BLOCK_COLUMNS]) {
    row[BLOCK_DEATH] =
        death->position - (writer->type == CHUNK_DEATHS ? writer->span_position : block->birth);
    row[BLOCK_FLAGS] |= (uint64_t)death->cause << BLOCK_CAUSE_SHIFT | (uint64_t)death->form
                                                                          << BLOCK_FREE_FORM_SHIFT;
    if (death->is_temporary && block->birth >= writer->first_position)
        row[BLOCK_FLAGS] |= BLOCK_IS_TEMPORARY;
    row[BLOCK_FREE_THREAD] =
        row[BLOCK_THREAD] ^ file_id_of_thread(writer->definitions, death->thread);

    uint32_t stack = file_id_of_stack(writer->definitions, death->stack);
    uint32_t *last = &writer->last_free_stack[row[BLOCK_SITE] % FREE_STACK_MEMORY];
    row[BLOCK_FREE_STACK] = stack == *last ? 0 : stack + (uint64_t)1;
    *last = stack;
    writer->remembers_free_stacks = true;
}

void block_writer_add(struct block_writer *writer, const struct block *block,
                      const struct death *death) {
    struct definition_writer *definitions = writer->definitions;
    uint64_t *last_address = &writer->last_address[address_class(block->size)];
    uint64_t row[BLOCK_COLUMNS] = {
        [BLOCK_BIRTH] = block->birth - writer->last_birth,
        [BLOCK_SIZE] = block->size,
        [BLOCK_ADDRESS] = zigzag_encode(block->address - *last_address),
        [BLOCK_SITE] = file_id_of_site(definitions, block->site),
        [BLOCK_THREAD] = file_id_of_thread(definitions, block->thread),
        [BLOCK_SCOPE] = file_id_of_scope(definitions, block->scope),
        [BLOCK_FLAGS] = block->is_from_realloc ? BLOCK_FROM_REALLOC : 0,
        [BLOCK_GROWTH] = block->growth,
    };
    writer->last_birth = block->birth;
    *last_address = block->address;
    if (has_older_blocks(writer->type)) {
        uint64_t tick = block->birth_ns / writer->tick_ns;
        row[BLOCK_BIRTH_TIME] = tick - writer->last_birth_tick;
        writer->last_birth_tick = tick;
    }
    if (death)
        fill_death(writer, block, death, row);
    table_writer_add(&writer->file->table, row, BLOCK_COLUMNS);
}

void block_writer_end(struct block_writer *writer) {
    chunk_writer_put(writer->file, writer->type);
}
