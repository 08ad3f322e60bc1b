#include "trace/write/file/block_writer.h"

#include <string.h>

void block_writer_begin(struct block_writer *writer, enum chunk_type type, uint64_t span_position) {
    writer->type = type;
    writer->span_position = span_position;
    writer->has_older_blocks = type == CHUNK_DEATHS || type == CHUNK_CHECKPOINT;
    writer->last_birth = writer->has_older_blocks ? 0 : span_position;
    writer->last_birth_tick = 0;
    memset(writer->last_address, 0, sizeof writer->last_address);
    if (writer->remembers_free_stacks) {
        size_t used = FREE_STACK_MEMORY;
        if (writer->definitions)
            used = (size_t)min_u64(used, writer->definitions->ids[DEFINE_SITE].last + 1);
        memset(writer->last_free_stack, 0, used * sizeof *writer->last_free_stack);
    }
    writer->remembers_free_stacks = false;
}

struct block block_in_file(struct definition_writer *definitions, const struct block *block) {
    struct block in_file = *block;
    in_file.site.value = file_id_of_site(definitions, block->site);
    in_file.thread.value = file_id_of_thread(definitions, block->thread);
    in_file.scope.value = file_id_of_scope(definitions, block->scope);
    return in_file;
}

void block_writer_add(struct block_writer *writer, const struct block *block,
                      const struct death *death) {
    struct definition_writer *definitions = writer->definitions;
    struct block in_file = block_in_file(definitions, block);
    if (!death) {
        block_writer_encode(writer, &in_file, NULL);
        return;
    }
    struct death death_in_file = *death;
    death_in_file.thread.value = file_id_of_thread(definitions, death->thread);
    death_in_file.stack.value = file_id_of_stack(definitions, death->stack);
    block_writer_encode(writer, &in_file, &death_in_file);
}

void block_writer_end(struct block_writer *writer) {
    chunk_writer_put(writer->file, writer->type);
}
