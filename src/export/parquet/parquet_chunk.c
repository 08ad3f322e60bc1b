// The numbers of types and fields are those of parquet.thrift.
#include "export/parquet/parquet_chunk.h"

#include <endian.h>
#include <string.h>
#include <zstd.h>

enum { TYPE_BOOLEAN = 0, TYPE_INT64 = 2, TYPE_BYTE_ARRAY = 6 };
enum { CONVERTED_UTF8 = 0, CONVERTED_TIMESTAMP_MICROS = 10 };
enum { PAGE_DATA = 0, PAGE_DICTIONARY = 2, CODEC_ZSTD = 6 };

enum { HEADER_TYPE = 1, HEADER_UNPACKED, HEADER_PACKED, HEADER_DATA = 5, HEADER_DICTIONARY = 7 };
enum { PAGE_VALUES = 1, PAGE_ENCODING, PAGE_DEFINITIONS, PAGE_REPETITIONS };
enum { CHUNK_OFFSET = 2, CHUNK_METADATA };
enum {
    META_TYPE = 1,
    META_ENCODINGS,
    META_PATH,
    META_CODEC,
    META_VALUES,
    META_UNPACKED,
    META_PACKED,
    META_DATA_OFFSET = 9,
    META_DICTIONARY_OFFSET = 11,
    META_STATISTICS,
};
enum { STATISTICS_NULLS = 3, STATISTICS_MOST = 5, STATISTICS_LEAST };
enum { SCHEMA_TYPE = 1, SCHEMA_REPETITION = 3, SCHEMA_NAME, SCHEMA_CONVERTED = 6 };

enum { ZSTD_LEVEL = 1, LONGEST_BOUND_BYTES = 4096, LARGEST_PAGE_BYTES = 1 << 30 };

void parquet_chunk_free(struct parquet_chunk *chunk) {
    array_free(&chunk->pages);
    array_free(&chunk->index_of_id);
    array_free(&chunk->dictionary);
    array_free(&chunk->page);
    array_free(&chunk->packed);
    ZSTD_freeCCtx(chunk->compressor);
}

static bool has_dictionary(const struct parquet_column *column) {
    return column->type == PARQUET_TEXT || column->type == PARQUET_LISTED;
}

static enum parquet_encoding encoding_of(const struct parquet_column *column) {
    if (has_dictionary(column))
        return ENCODING_RLE_DICTIONARY;
    return column->type == PARQUET_BOOLEAN ? ENCODING_PLAIN : ENCODING_DELTA_BINARY_PACKED;
}

static unsigned physical_type(const struct parquet_column *column) {
    if (column->type == PARQUET_TEXT)
        return TYPE_BYTE_ARRAY;
    return column->type == PARQUET_BOOLEAN ? TYPE_BOOLEAN : TYPE_INT64;
}

// Moves `page` to the pages, compressed and with its header.
static bool finish_page(struct parquet_chunk *chunk, bool is_dictionary, size_t values) {
    size_t size = chunk->page.count, start = chunk->pages.count;
    if (size > LARGEST_PAGE_BYTES)
        return false;
    if (!chunk->compressor)
        chunk->compressor = memory_checked(ZSTD_createCCtx());
    array_reserve(&chunk->packed, ZSTD_compressBound(size));
    size_t packed = ZSTD_compressCCtx(chunk->compressor, chunk->packed.items,
                                      chunk->packed.capacity, chunk->page.items, size, ZSTD_LEVEL);
    if (ZSTD_isError(packed))
        memory_checked(NULL);
    struct thrift header = {.out = &chunk->pages};
    thrift_begin_struct(&header, 0);
    thrift_i32(&header, HEADER_TYPE, is_dictionary ? PAGE_DICTIONARY : PAGE_DATA);
    thrift_i32(&header, HEADER_UNPACKED, size);
    thrift_i32(&header, HEADER_PACKED, packed);
    thrift_begin_struct(&header, is_dictionary ? HEADER_DICTIONARY : HEADER_DATA);
    thrift_i32(&header, PAGE_VALUES, values);
    thrift_i32(&header, PAGE_ENCODING, is_dictionary ? ENCODING_PLAIN : encoding_of(chunk->column));
    if (!is_dictionary) {
        thrift_i32(&header, PAGE_DEFINITIONS, ENCODING_RLE);
        thrift_i32(&header, PAGE_REPETITIONS, ENCODING_RLE);
    }
    thrift_end_struct(&header);
    thrift_end_struct(&header);
    chunk->unpacked_bytes += chunk->pages.count - start + size;
    bytes_append(&chunk->pages, chunk->packed.items, packed);
    chunk->page.count = 0;
    return true;
}

static bool is_less(const struct parquet_column *column, uint64_t a, uint64_t b) {
    if (column->type == PARQUET_TEXT)
        return strcmp(strings_get(column->texts, (uint32_t)a),
                      strings_get(column->texts, (uint32_t)b)) < 0;
    return (int64_t)column->numbers->items[a] < (int64_t)column->numbers->items[b];
}

// Turns the values into indices of it.
static bool write_dictionary(struct parquet_chunk *chunk, uint64_t *values) {
    const struct parquet_column *column = chunk->column;
    bool is_text = column->type == PARQUET_TEXT;
    array_extend(&chunk->index_of_id,
                 is_text ? strings_count(column->texts) : column->numbers->count);
    uint32_t *index_of_id = chunk->index_of_id.items; // 1 + the index.
    chunk->least = values[0];
    chunk->most = values[0];
    chunk->dictionary.count = 0;
    for (size_t row = 0, rows = chunk->rows; row < rows; row++) {
        if (UNLIKELY(!index_of_id[values[row]])) {
            array_push(&chunk->dictionary, (uint32_t)values[row]);
            index_of_id[values[row]] = (uint32_t)chunk->dictionary.count;
        }
        values[row] = index_of_id[values[row]] - 1;
    }
    array_each (id, &chunk->dictionary) {
        index_of_id[*id] = 0;
        chunk->least = is_less(column, *id, chunk->least) ? *id : chunk->least;
        chunk->most = is_less(column, chunk->most, *id) ? *id : chunk->most;
        const char *text = is_text ? strings_get(column->texts, *id) : "";
        bytes_append_fixed(&chunk->page, is_text ? strlen(text) : column->numbers->items[*id],
                           is_text ? sizeof(uint32_t) : sizeof(uint64_t));
        bytes_append(&chunk->page, text, strlen(text));
    }
    return finish_page(chunk, true, chunk->dictionary.count);
}

static void find_bounds(struct parquet_chunk *chunk, const uint64_t *values, size_t count) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = (int64_t)values[i] < least ? (int64_t)values[i] : least;
        most = (int64_t)values[i] > most ? (int64_t)values[i] : most;
    }
    chunk->least = (uint64_t)least;
    chunk->most = (uint64_t)most;
}

bool parquet_chunk_encode(struct parquet_chunk *chunk, const struct parquet_column *column,
                          uint64_t *values, size_t rows) {
    chunk->column = column;
    chunk->rows = rows;
    chunk->pages.count = 0;
    chunk->unpacked_bytes = 0;
    if (has_dictionary(column) && !write_dictionary(chunk, values))
        return false;
    chunk->dictionary_bytes = chunk->pages.count;
    size_t count = column->is_optional ? parquet_encode_nulls(&chunk->page, values, rows) : rows;
    chunk->nulls = rows - count;
    if (has_dictionary(column)) {
        parquet_encode_indices(&chunk->page, values, count, chunk->dictionary.count);
    } else {
        find_bounds(chunk, values, count);
        (column->type == PARQUET_BOOLEAN ? parquet_encode_booleans
                                         : parquet_encode_deltas)(&chunk->page, values, count);
    }
    return finish_page(chunk, false, rows);
}

static void describe_bound(const struct parquet_column *column, struct thrift *thrift,
                           unsigned field, uint64_t value) {
    if (column->type == PARQUET_TEXT) {
        thrift_text(thrift, field, strings_get(column->texts, (uint32_t)value));
        return;
    }
    value = htole64(column->type == PARQUET_LISTED ? column->numbers->items[value] : value);
    thrift_binary(thrift, field, &value, column->type == PARQUET_BOOLEAN ? 1 : sizeof value);
}

static void describe_statistics(const struct parquet_chunk *chunk, struct thrift *thrift) {
    const struct parquet_column *column = chunk->column;
    bool are_short = column->type != PARQUET_TEXT ||
                     strlen(strings_get(column->texts, (uint32_t)chunk->least)) +
                             strlen(strings_get(column->texts, (uint32_t)chunk->most)) <
                         LONGEST_BOUND_BYTES;
    thrift_begin_struct(thrift, META_STATISTICS);
    thrift_i64(thrift, STATISTICS_NULLS, chunk->nulls);
    if (chunk->nulls < chunk->rows && are_short) {
        describe_bound(column, thrift, STATISTICS_MOST, chunk->most);
        describe_bound(column, thrift, STATISTICS_LEAST, chunk->least);
    }
    thrift_end_struct(thrift);
}

void parquet_chunk_describe(const struct parquet_chunk *chunk, struct thrift *thrift,
                            uint64_t file_offset) {
    const struct parquet_column *column = chunk->column;
    thrift_begin_struct(thrift, 0);
    thrift_i64(thrift, CHUNK_OFFSET, 0);
    thrift_begin_struct(thrift, CHUNK_METADATA);
    thrift_i32(thrift, META_TYPE, physical_type(column));
    thrift_list(thrift, META_ENCODINGS, THRIFT_I32, has_dictionary(column) ? 3 : 2);
    if (has_dictionary(column))
        thrift_i32(thrift, 0, ENCODING_PLAIN);
    thrift_i32(thrift, 0, ENCODING_RLE);
    thrift_i32(thrift, 0, encoding_of(column));
    thrift_list(thrift, META_PATH, THRIFT_BINARY, 1);
    thrift_text(thrift, 0, column->name);
    thrift_i32(thrift, META_CODEC, CODEC_ZSTD);
    thrift_i64(thrift, META_VALUES, chunk->rows);
    thrift_i64(thrift, META_UNPACKED, chunk->unpacked_bytes);
    thrift_i64(thrift, META_PACKED, chunk->pages.count);
    thrift_i64(thrift, META_DATA_OFFSET, file_offset + chunk->dictionary_bytes);
    if (has_dictionary(column))
        thrift_i64(thrift, META_DICTIONARY_OFFSET, file_offset);
    describe_statistics(chunk, thrift);
    thrift_end_struct(thrift);
    thrift_end_struct(thrift);
}

void parquet_column_describe(const struct parquet_column *column, struct thrift *thrift) {
    thrift_begin_struct(thrift, 0);
    thrift_i32(thrift, SCHEMA_TYPE, physical_type(column));
    thrift_i32(thrift, SCHEMA_REPETITION, column->is_optional);
    thrift_text(thrift, SCHEMA_NAME, column->name);
    if (column->type == PARQUET_TEXT || column->type == PARQUET_TIMESTAMP)
        thrift_i32(thrift, SCHEMA_CONVERTED,
                   column->type == PARQUET_TEXT ? CONVERTED_UTF8 : CONVERTED_TIMESTAMP_MICROS);
    thrift_end_struct(thrift);
}
