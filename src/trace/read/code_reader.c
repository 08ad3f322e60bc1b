#include "trace/read/code_reader.h"

#include "trace/read/table.h"

#include <string.h>

static bool take_piece(const struct table *table, size_t row, byte_array *so_far,
                       struct code_file *file) {
    uint64_t state = table_value(table, row, CODE_COLUMN_STATE);
    uint64_t size = table_value(table, row, CODE_COLUMN_SIZE);
    uint64_t offset = table_value(table, row, CODE_COLUMN_OFFSET);
    const char *piece = table_text(table, row, CODE_COLUMN_PIECE);
    size_t length = strlen(piece);
    if (offset == 0)
        so_far->count = 0;
    if (state == CODE_MISSING || state >= CODE_STATE_COUNT || size > CODE_FILE_MOST_BYTES ||
        offset > size || length > size - offset)
        return false;
    // The piece before it was in a damaged chunk.
    if (offset != so_far->count)
        return true;
    array_reserve(so_far, so_far->count + length + 1);
    memcpy(so_far->items + so_far->count, piece, length + 1);
    so_far->count += length;
    if (length && so_far->count == size) {
        free(file->text);
        *file = (struct code_file){.state = (enum code_state)state,
                                   .text = memory_copy_text((const char *)so_far->items)};
    }
    return true;
}

bool embedded_code_read(const struct trace *trace, const char *path, struct code_file *file,
                        struct error *err) {
    *file = (struct code_file){.state = CODE_MISSING};
    CLEANUP(table_free) struct table table = {0};
    CLEANUP(array_cleanup) byte_array so_far = {0};
    array_each (chunk, &trace->chunks.by_type[CHUNK_SOURCE_FILES]) {
        if (!table_load_all(&table, trace->source, chunk, CODE_COLUMNS, err))
            return false;
        for (size_t row = 0; row < chunk->rows; row++)
            if (strcmp(table_text(&table, row, CODE_COLUMN_PATH), path) == 0 &&
                !take_piece(&table, row, &so_far, file))
                return chunk_damaged(chunk, err);
    }
    return true;
}
