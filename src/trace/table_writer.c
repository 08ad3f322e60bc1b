#include "trace/table_writer.h"

#include <string.h>
#include <zstd.h>

enum { ZSTD_LEVEL = 1, MIN_COMPRESSED_BYTES = 24, FULL_TEXT_BYTES = 4 << 20, MOST_COLUMNS = 16 };

void table_writer_init(struct table_writer *table) {
    *table = (struct table_writer){
        .values = memory_zeroed((size_t)MOST_COLUMNS * TABLE_COLUMN_STRIDE, sizeof(uint64_t)),
        .compressor = memory_checked(ZSTD_createCCtx())};
}

void table_writer_free(struct table_writer *table) {
    free(table->values);
    strings_free(&table->texts);
    array_free(&table->payload);
    array_free(&table->plane);
    array_free(&table->packed);
    ZSTD_freeCCtx(table->compressor);
}

uint64_t table_writer_text(struct table_writer *table, const char *text) {
    size_t length = text ? strnlen(text, TEXT_MAX_BYTES) : 0;
    if (table->text_bytes + length >= TABLE_MAX_TEXT_BYTES)
        return 0;
    size_t known = strings_count(&table->texts);
    uint32_t id = strings_add_bytes(&table->texts, text, length);
    table->text_bytes += id == known ? length + 1 : 0;
    return id;
}

bool table_writer_is_full(const struct table_writer *table, size_t rows) {
    return table->rows + rows > TABLE_MAX_ROWS || table->text_bytes >= FULL_TEXT_BYTES;
}

static void append_plane(struct table_writer *table) {
    const byte_array *plane = &table->plane;
    size_t packed_size = SIZE_MAX;
    if (plane->count >= MIN_COMPRESSED_BYTES) {
        array_reserve(&table->packed, ZSTD_compressBound(plane->count));
        packed_size =
            ZSTD_compressCCtx(table->compressor, table->packed.items, table->packed.capacity,
                              plane->items, plane->count, ZSTD_LEVEL);
    }
    if (!ZSTD_isError(packed_size) && packed_size < plane->count) {
        array_push(&table->payload, PLANE_ZSTD);
        bytes_append_varint(&table->payload, packed_size);
        bytes_append(&table->payload, table->packed.items, packed_size);
    } else {
        array_push(&table->payload, PLANE_RAW);
        bytes_append(&table->payload, plane->items, plane->count);
    }
}

static void extract_plane(uint8_t *restrict plane, const uint64_t *restrict values, size_t rows,
                          unsigned shift) {
    for (size_t row = 0; row < rows; row++)
        plane[row] = (uint8_t)(values[row] >> shift);
}

static void append_column(struct table_writer *table, const uint64_t *values) {
    uint64_t any = 0, all = UINT64_MAX;
    for (size_t row = 0; row < table->rows; row++) {
        any |= values[row];
        all &= values[row];
    }
    unsigned width = any ? 8 - (unsigned)__builtin_clzll(any) / 8 : 0;
    array_push(&table->payload, (uint8_t)width);
    array_reserve(&table->plane, table->rows);
    table->plane.count = table->rows;
    for (unsigned shift = 0; shift < 8 * width; shift += 8) {
        if ((uint8_t)((any ^ all) >> shift) == 0) {
            array_push(&table->payload, PLANE_CONSTANT);
            array_push(&table->payload, (uint8_t)(any >> shift));
        } else {
            extract_plane(table->plane.items, values, table->rows, shift);
            append_plane(table);
        }
    }
}

void table_writer_finish(struct table_writer *table) {
    table->payload.count = 0;
    bytes_append_varint(&table->payload, table->text_bytes);
    if (table->text_bytes) {
        table->plane.count = 0;
        array_each (text, &table->texts.texts)
            bytes_append(&table->plane, *text, strlen(*text) + 1);
        append_plane(table);
    }
    array_push(&table->payload, (uint8_t)table->column_count);
    for (size_t column = 0; column < table->column_count; column++)
        append_column(table, table->values + column * TABLE_COLUMN_STRIDE);

    size_t most = max_u64(table->rows, table->text_bytes);
    array_extend(&table->payload, (most + TABLE_MAX_EXPANSION - 1) / TABLE_MAX_EXPANSION);
    strings_free(&table->texts);
    table->text_bytes = table->rows = 0;
}
