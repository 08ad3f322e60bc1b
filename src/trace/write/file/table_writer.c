#include "trace/write/file/table_writer.h"

#include <string.h>

enum { FULL_TEXT_BYTES = 4 << 20 };

void table_writer_init(struct table_writer *table) {
    *table = (struct table_writer){
        .tile = memory_zeroed((size_t)TABLE_WRITER_COLUMNS * TABLE_TILE_STRIDE, sizeof(uint64_t))};
}

void table_writer_free(struct table_writer *table) {
    free(table->tile);
    for (size_t column = 0; column < TABLE_WRITER_COLUMNS; column++)
        for (size_t byte = 0; byte < sizeof(uint64_t); byte++)
            free(table->columns[column].planes[byte]);
    strings_free(&table->texts);
    array_free(&table->payload);
    array_free(&table->text_plane);
    array_free(&table->histories);
    plane_packer_free(&table->packer);
}

uint64_t table_writer_text(struct table_writer *table, const char *text) {
    size_t length = text ? strnlen(text, TEXT_MAX_BYTES) : 0;
    if (table->text_bytes + length >= TABLE_MAX_TEXT_BYTES)
        return 0;
    size_t known = strings_count(&table->texts);
    uint32_t id = strings_add_bytes(&table->texts, text, length);
    if (id == known)
        table->text_bytes += length + 1;
    return id;
}

bool table_writer_is_full(const struct table_writer *table, size_t rows) {
    return table->rows + rows > TABLE_MAX_ROWS || table->text_bytes >= FULL_TEXT_BYTES;
}

__attribute__((always_inline)) static inline void extract_plane(uint8_t *restrict plane,
                                                                const uint64_t *restrict values,
                                                                size_t rows, unsigned shift) {
    for (size_t row = 0; row < rows; row++)
        plane[row] = (uint8_t)(values[row] >> shift);
}

__attribute__((always_inline)) static inline void
spill_column(struct written_column *column, const uint64_t *values, size_t first_row, size_t rows) {
    uint64_t first = first_row ? column->first : values[0];
    uint64_t before = first_row ? column->varying : 0, varying = before;
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; row++)
        varying |= values[row] ^ first;
    column->first = first;
    column->varying = varying;
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += 8) {
        uint8_t **plane = &column->planes[shift / 8];
        if (!(uint8_t)(varying >> shift))
            continue;
        if (!(uint8_t)(before >> shift)) {
            // This byte varies for the first time, so all earlier rows had the first row's.
            if (!*plane)
                *plane = memory_resize(NULL, TABLE_MAX_ROWS, 1);
            memset(*plane, (uint8_t)(first >> shift), first_row);
        }
        extract_plane(*plane + first_row, values, rows, shift);
    }
}

__attribute__((always_inline)) static inline void spill_columns(struct table_writer *table) {
    size_t first_row = (table->rows - 1) / TABLE_TILE_ROWS * TABLE_TILE_ROWS;
    for (size_t column = 0; column < table->column_count; column++)
        spill_column(&table->columns[column], table->tile + column * TABLE_TILE_STRIDE, first_row,
                     table->rows - first_row);
}

// The same loops with vectors of twice the width, for the processors that have them.
#if defined(__x86_64__) && defined(__linux__)
__attribute__((target("avx2"))) static void spill_columns_with_avx2(struct table_writer *table) {
    spill_columns(table);
}
#endif

void table_writer_spill(struct table_writer *table) {
#if defined(__x86_64__) && defined(__linux__)
    if (__builtin_cpu_supports("avx2")) {
        spill_columns_with_avx2(table);
        return;
    }
#endif
    spill_columns(table);
}

void table_writer_add_steps(struct table_writer *table, const uint32_t *values, size_t count) {
    uint64_t *tile = table->tile;
    table->column_count = 1;
    for (size_t first = 0; first < count; first += TABLE_TILE_ROWS) {
        size_t rows = (size_t)min_u64(count - first, TABLE_TILE_ROWS);
        tile[0] = first ? values[first] - values[first - 1] : 0;
        for (size_t row = 1; row < rows; row++)
            tile[row] = values[first + row] - values[first + row - 1];
        table->rows += rows;
        if (rows == TABLE_TILE_ROWS)
            table_writer_spill(table);
    }
}

static void append_column(struct table_writer *table, size_t index) {
    const struct written_column *column = &table->columns[index];
    struct plane_history *histories = table->histories.items[table->type].of_plane[index];
    uint64_t any = table->rows ? column->first | column->varying : 0;
    unsigned width = any ? 8 - (unsigned)__builtin_clzll(any) / 8 : 0;
    array_push(&table->payload, (uint8_t)width);
    for (unsigned shift = 0; shift < 8 * width; shift += 8) {
        if ((uint8_t)(column->varying >> shift)) {
            plane_packer_append(&table->packer, column->planes[shift / 8], table->rows,
                                &histories[shift / 8], &table->payload);
        } else {
            array_push(&table->payload, PLANE_CONSTANT);
            array_push(&table->payload, (uint8_t)(any >> shift));
        }
    }
}

void table_writer_finish(struct table_writer *table) {
    if (table->rows % TABLE_TILE_ROWS)
        table_writer_spill(table);
    table->payload.count = 0;
    bytes_append_varint(&table->payload, table->text_bytes);
    if (table->text_bytes) {
        table->text_plane.count = 0;
        array_each (text, &table->texts.texts)
            bytes_append(&table->text_plane, *text, strlen(*text) + 1);
        plane_packer_append(&table->packer, table->text_plane.items, table->text_plane.count, NULL,
                            &table->payload);
    }
    array_extend(&table->histories, table->type + (size_t)1);
    array_push(&table->payload, (uint8_t)table->column_count);
    for (size_t column = 0; column < table->column_count; column++)
        append_column(table, column);

    // Padding, for a table that compresses better than a reader allows.
    size_t most = (size_t)max_u64(table->rows, table->text_bytes);
    array_extend(&table->payload, (most + TABLE_MAX_EXPANSION - 1) / TABLE_MAX_EXPANSION);
    strings_free(&table->texts);
    table->text_bytes = table->rows = 0;
}
