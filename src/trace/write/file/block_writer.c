#include "trace/write/file/block_writer.h"

#include <string.h>

void block_writer_begin(struct block_writer *writer, enum chunk_type type, uint64_t span_position) {
    writer->type = type;
    writer->span_position = span_position;
    writer->last_birth = type == CHUNK_DEATHS || type == CHUNK_CHECKPOINT ? 0 : span_position;
    writer->last_birth_tick = 0;
    memset(writer->last_address, 0, sizeof writer->last_address);
    if (writer->remembers_free_stacks) {
        size_t used = FREE_STACK_MEMORY;
        if (writer->definitions)
            used = (size_t)min_u64(used, writer->definitions->ids[DEFINE_SITE].last + 1);
        memset(writer->last_free_stack, 0, used * sizeof *writer->last_free_stack);
    }
}

void block_writer_add(struct block_writer *writer, const struct block *block,
                      const struct death *death) {
    struct definition_writer *definitions = writer->definitions;
    struct block_row row = block_row_of(block);
    row.site = file_id_of_site(definitions, block->site);
    row.thread = file_id_of_thread(definitions, block->thread);
    row.scope = file_id_of_scope(definitions, block->scope);
    if (death) {
        row.death = death->position;
        row.free_thread = file_id_of_thread(definitions, death->thread);
        row.free_stack = file_id_of_stack(definitions, death->stack);
        row.flags |=
            block_flags_of_death(death->cause, death->form,
                                 death->is_temporary & (block->birth >= writer->first_position));
    }
    block_writer_encode(writer, writer->type, row);
}

void block_writer_end(struct block_writer *writer) {
    writer->remembers_free_stacks =
        writer->file->table.rows &&
        (writer->type == CHUNK_DEATHS || writer->type == CHUNK_LOCAL_BLOCKS);
    chunk_writer_put(writer->file, writer->type);
}
