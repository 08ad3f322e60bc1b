#include "trace/read/table.h"

#include <string.h>
#include <zstd.h>

struct plane {
    uint64_t codec;
    const uint8_t *data;
    size_t stored_size;
};

void table_free(struct table *table) {
    for (size_t column = 0; column < TABLE_MAX_COLUMNS; column++)
        array_free(&table->columns[column]);
    array_free(&table->texts);
    array_free(&table->file_bytes);
    array_free(&table->text_bytes);
    array_free(&table->plane);
    ZSTD_freeDCtx(table->decompressor);
    table->decompressor = NULL;
}

static struct plane next_plane(struct cursor *cursor, size_t size) {
    struct plane plane = {.codec = cursor_fixed(cursor, 1)};
    cursor->failed |= plane.codec > PLANE_ZSTD;
    uint64_t stored_size = plane.codec == PLANE_CONSTANT ? 1
                           : plane.codec == PLANE_RAW    ? size
                                                         : cursor_varint(cursor);
    plane.data = cursor_bytes(cursor, stored_size);
    plane.stored_size = (size_t)stored_size;
    return plane;
}

// The plane's bytes, in the file's buffer or in `out`; NULL when damaged.
static const uint8_t *unpack(struct table *table, struct plane plane, size_t size,
                             byte_array *out) {
    if (plane.codec == PLANE_RAW)
        return plane.data;
    array_reserve(out, size + 1);
    if (plane.codec == PLANE_CONSTANT)
        return memset(out->items, *plane.data, size);
    if (!table->decompressor)
        table->decompressor = memory_checked(ZSTD_createDCtx());
    size_t unpacked =
        ZSTD_decompressDCtx(table->decompressor, out->items, size, plane.data, plane.stored_size);
    return unpacked == size ? out->items : NULL;
}

bool table_load(struct table *table, struct source *source, const struct chunk *chunk,
                struct error *err) {
    table->chunk = *chunk;
    if (!chunk_read(source, chunk, &table->file_bytes, err))
        return false;
    struct cursor cursor = {.position = table->file_bytes.items + CHUNK_HEADER_BYTES,
                            .left = chunk->size};
    table->text_start = cursor;
    uint64_t text_bytes = cursor_varint(&cursor);
    cursor.failed |= text_bytes > TABLE_MAX_TEXT_BYTES ||
                     text_bytes > (uint64_t)chunk->size * TABLE_MAX_EXPANSION;
    if (text_bytes)
        next_plane(&cursor, (size_t)text_bytes);

    table->column_count = (size_t)min_u64(cursor_fixed(&cursor, 1), TABLE_MAX_COLUMNS);
    for (size_t column = 0; column < table->column_count; column++) {
        table->column_starts[column] = cursor;
        uint64_t width = cursor_fixed(&cursor, 1);
        cursor.failed |= width > sizeof(uint64_t);
        for (uint64_t byte = 0; byte < width && !cursor.failed; byte++)
            next_plane(&cursor, chunk->rows);
    }
    return !cursor.failed || chunk_damaged(chunk, err);
}

static void set_low_bytes(uint64_t *restrict values, const uint8_t *restrict plane, size_t rows) {
    for (size_t row = 0; row < rows; row++)
        values[row] = plane[row];
}

static void add_plane(uint64_t *restrict values, const uint8_t *restrict plane, size_t rows,
                      unsigned shift) {
    for (size_t row = 0; row < rows; row++)
        values[row] |= (uint64_t)plane[row] << shift;
}

bool table_decode(struct table *table, size_t column, struct error *err) {
    size_t rows = table->chunk.rows;
    u64_array *values = &table->columns[column];
    array_reserve(values, rows + 1);
    values->count = rows;
    struct cursor cursor = table->column_starts[column];
    unsigned width = column < table->column_count ? (unsigned)cursor_fixed(&cursor, 1) : 0;
    if (width == 0)
        memset(values->items, 0, rows * sizeof *values->items);
    for (unsigned byte = 0; byte < width; byte++) {
        const uint8_t *plane = unpack(table, next_plane(&cursor, rows), rows, &table->plane);
        if (!plane)
            return chunk_damaged(&table->chunk, err);
        if (byte == 0)
            set_low_bytes(values->items, plane, rows);
        else
            add_plane(values->items, plane, rows, 8 * byte);
    }
    return true;
}

static bool decode_texts(struct table *table, struct error *err) {
    table->texts.count = 0;
    array_push(&table->texts, "");
    struct cursor cursor = table->text_start;
    size_t size = (size_t)cursor_varint(&cursor); // table_load() has checked it.
    if (size == 0)
        return true;
    const char *bytes =
        (const char *)unpack(table, next_plane(&cursor, size), size, &table->text_bytes);
    if (!bytes || bytes[size - 1] != '\0')
        return chunk_damaged(&table->chunk, err);
    for (size_t start = 0; start < size;) {
        size_t length = strlen(bytes + start);
        if (length == 0 || length > TEXT_MAX_BYTES)
            return chunk_damaged(&table->chunk, err);
        array_push(&table->texts, bytes + start);
        start += length + 1;
    }
    return true;
}

bool table_load_all(struct table *table, struct source *source, const struct chunk *chunk,
                    size_t column_count, struct error *err) {
    if (!table_load(table, source, chunk, err) || !decode_texts(table, err))
        return false;
    for (size_t column = 0; column < column_count; column++)
        if (!table_decode(table, column, err))
            return false;
    return true;
}

const char *table_text(const struct table *table, size_t row, size_t column) {
    uint64_t index = table_value(table, row, column);
    return index < table->texts.count ? table->texts.items[index] : "";
}
