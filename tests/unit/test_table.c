// Tables, from the writer through a file to the reader.
#include "base/os/os.h"
#include "support/random.h"
#include "support/scratch.h"
#include "support/testing.h"
#include "trace/read/table.h"
#include "trace/write/file/table_writer.h"

#include <string.h>

enum { COLUMNS = 6 };

static bool load(struct table *table, const uint8_t *payload, size_t size, size_t rows,
                 struct error *err) {
    struct chunk chunk = {.size = (uint32_t)size, .rows = (uint32_t)rows, .type = CHUNK_NOTES};
    CLEANUP(array_cleanup) byte_array bytes = {0};
    chunk_append(&bytes, &chunk, payload);
    const char *path = scratch_path("table");
    scratch_write(path, bytes.items, bytes.count);
    CLEANUP(source_cleanup) struct source *source = source_open(path, err);
    return source && table_load_all(table, source, &chunk, COLUMNS, err);
}

static void finish_and_load(struct table_writer *writer, struct table *table) {
    size_t rows = writer->rows;
    struct error err;
    table_writer_finish(writer);
    EXPECT_OK(load(table, writer->payload.items, writer->payload.count, rows, &err), err);
}

// Columns for each coding of a plane: none, constant, compressed and raw.
static void make_row(uint64_t row[COLUMNS], uint64_t seed, size_t index) {
    struct random random = {seed << 32 | index};
    row[0] = 0;
    row[1] = UINT64_MAX - seed;
    row[2] = index / 3;
    row[3] = random_next(&random) >> seed % 64;
    row[4] = (uint64_t)(index == seed) << 63;
    row[5] = random_of_any_width(&random);
}

TEST(numbers_of_every_width_come_back_from_a_reused_writer_and_reader) {
    static const size_t row_counts[] = {1, 23, 24, 25, 1000, 2, 300};
    CLEANUP(table_writer_free) struct table_writer writer = {0};
    CLEANUP(table_free) struct table table = {0};
    table_writer_init(&writer);
    for (uint64_t seed = 0; seed < 64; seed++) {
        size_t rows = seed == 5 ? TABLE_MAX_ROWS : row_counts[seed % COUNT_OF(row_counts)];
        uint64_t row[COLUMNS];
        for (size_t index = 0; index < rows; index++) {
            make_row(row, seed, index);
            table_writer_add(&writer, row, COLUMNS);
        }
        EXPECT_EQUAL(table_writer_is_full(&writer, 1), rows == TABLE_MAX_ROWS);
        finish_and_load(&writer, &table);
        for (size_t index = 0; index < rows; index++) {
            make_row(row, seed, index);
            for (size_t column = 0; column < COLUMNS; column++)
                EXPECT_EQUAL(table_value(&table, index, column), row[column]);
        }
    }
}

// Pure noise, skewed noise and a long repeat each call for another way to pack a plane.
static uint64_t value_of_sort(size_t sort, size_t table, size_t row) {
    enum { PERIOD = 200 };
    uint64_t noise = hash_u64(hash_u64(sort == 2 ? row % PERIOD : table << 32 | row)) >> 56;
    return sort == 1 ? noise % 4 : noise;
}

TEST(a_plane_that_changes_its_sort_comes_back_and_is_soon_packed_well_again) {
    enum { ROWS = 8192, TABLES_OF_A_SORT = 36 };
    static const size_t sorts[] = {0, 1, 2, 0, 2, 1};
    static const size_t most_bytes[] = {ROWS + 16, ROWS / 3, ROWS / 16};
    CLEANUP(table_writer_free) struct table_writer writer = {0};
    CLEANUP(table_free) struct table table = {0};
    table_writer_init(&writer);
    for (size_t number = 0; number < COUNT_OF(sorts) * TABLES_OF_A_SORT; number++) {
        size_t sort = sorts[number / TABLES_OF_A_SORT];
        for (size_t row = 0; row < ROWS; row++)
            table_writer_add(&writer, &(uint64_t){value_of_sort(sort, number, row)}, 1);
        finish_and_load(&writer, &table);
        for (size_t row = 0; row < ROWS; row++)
            EXPECT_EQUAL(table_value(&table, row, 0), value_of_sort(sort, number, row));
        if ((number + 1) % TABLES_OF_A_SORT == 0)
            EXPECT(writer.payload.count <= most_bytes[sort]);
    }
}

TEST(a_table_written_by_hand_from_the_specification_is_read) {
    static const uint8_t payload[] = {5,   PLANE_RAW, 'a', 0,  'b',
                                      'c', 0,                 // The texts.
                                      3,                      // Columns.
                                      1,   PLANE_RAW, 2,   0, // Texts "bc" and "".
                                      0,                      // Zeros.
                                      2,   PLANE_RAW, 16,  32, PLANE_CONSTANT,
                                      1,     // 0x110 and 0x120.
                                      0xff}; // Padding.
    CLEANUP(table_free) struct table table = {0};
    struct error err;
    EXPECT_OK(load(&table, payload, sizeof payload, 2, &err), err);
    EXPECT_TEXT(table_text(&table, 0, 0), "bc");
    EXPECT_TEXT(table_text(&table, 1, 0), "");
    EXPECT_EQUAL(table_value(&table, 1, 1), 0);
    EXPECT_EQUAL(table_value(&table, 0, 2), 0x110);
    EXPECT_EQUAL(table_value(&table, 1, 2), 0x120);
    EXPECT_EQUAL(table_value(&table, 1, COLUMNS - 1), 0);
    EXPECT_TEXT(table_text(&table, 0, 2), ""); // It names no text.
}

static void refuses(const char *flaw, size_t rows, const uint8_t payload[16], size_t size) {
    testing_describe("a table with %s", flaw);
    CLEANUP(table_free) struct table table = {0};
    struct error err;
    EXPECT(!load(&table, payload, size, rows, &err));
    EXPECT_EQUAL(err.kind, ERROR_DAMAGED);
}

TEST(a_table_that_breaks_the_format_or_its_limits_is_damaged) {
    refuses("no bytes", 0, (uint8_t[16]){0}, 0);
    refuses("a column of 9 bytes", 1, (uint8_t[32]){0, 1, 9}, 32);
    refuses("an unknown coding", 1, (uint8_t[16]){0, 1, 1, 3}, 16);
    refuses("a short plane", 3, (uint8_t[16]){0, 1, 1, PLANE_RAW, 7, 7}, 6);
    refuses("no Zstandard frame", 1, (uint8_t[16]){0, 1, 1, PLANE_ZSTD, 2, 7, 7}, 16);
    refuses("an unended text", 1, (uint8_t[16]){1, PLANE_RAW, 'a'}, 16);
    refuses("an empty text", 1, (uint8_t[16]){3, PLANE_RAW, 'a', 0, 0}, 16);
    refuses("more rows than its size allows", 2 * TABLE_MAX_EXPANSION + 1, (uint8_t[16]){0}, 2);
    refuses("more text than its size allows", 1, (uint8_t[16]){0x80, 0x80, 0x80, 8}, 16);
}

TEST(a_table_that_compresses_too_well_is_padded_until_readers_accept_it) {
    CLEANUP(table_writer_free) struct table_writer writer = {0};
    CLEANUP(table_free) struct table table = {0};
    table_writer_init(&writer);
    for (size_t row = 0; row < TABLE_MAX_ROWS; row++)
        table_writer_add(&writer, &(uint64_t){7}, 1);
    finish_and_load(&writer, &table);
    EXPECT_EQUAL(table.chunk.size, 512);
    EXPECT_EQUAL(table_value(&table, TABLE_MAX_ROWS - 1, 0), 7);
}

static void add_text(struct table_writer *writer, const char *text) {
    table_writer_add(writer, &(uint64_t){table_writer_text(writer, text)}, 1);
}

TEST(texts_are_any_bytes_and_are_stored_once) {
    static const char *const texts[] = {"main", "", "caf\xe9\n\x01", "main", NULL};
    CLEANUP(table_writer_free) struct table_writer writer = {0};
    CLEANUP(table_free) struct table table = {0};
    table_writer_init(&writer);
    for (size_t row = 0; row < COUNT_OF(texts); row++)
        add_text(&writer, texts[row]);
    finish_and_load(&writer, &table);
    for (size_t row = 0; row < COUNT_OF(texts); row++)
        EXPECT_TEXT(table_text(&table, row, 0), texts[row] ? texts[row] : "");
    EXPECT_EQUAL(table.texts.count, 3);
}

TEST(long_texts_are_cut_to_the_limit_and_never_make_a_table_unreadable) {
    enum { TEXTS = TABLE_MAX_TEXT_BYTES / TEXT_MAX_BYTES + 1 };
    CLEANUP(table_writer_free) struct table_writer writer = {0};
    CLEANUP(table_free) struct table table = {0};
    CLEANUP(memory_cleanup) char *text = memory_zeroed(TEXT_MAX_BYTES + 10, 1);
    memset(text, 'x', TEXT_MAX_BYTES + 9);
    table_writer_init(&writer);
    for (int row = 0; row < TEXTS; row++) {
        EXPECT_EQUAL(table_writer_is_full(&writer, 1), row >= 4);
        text[0] = (char)('A' + row);
        add_text(&writer, text);
    }
    finish_and_load(&writer, &table);
    EXPECT_EQUAL(strlen(table_text(&table, 1, 0)), TEXT_MAX_BYTES);
    EXPECT(strncmp(table_text(&table, 1, 0), "Bxx", 3) == 0);
    EXPECT_TEXT(table_text(&table, TEXTS - 1, 0), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_width_come_back_from_a_reused_writer_and_reader),
        cmocka_unit_test(a_plane_that_changes_its_sort_comes_back_and_is_soon_packed_well_again),
        cmocka_unit_test(a_table_written_by_hand_from_the_specification_is_read),
        cmocka_unit_test(a_table_that_breaks_the_format_or_its_limits_is_damaged),
        cmocka_unit_test(a_table_that_compresses_too_well_is_padded_until_readers_accept_it),
        cmocka_unit_test(texts_are_any_bytes_and_are_stored_once),
        cmocka_unit_test(long_texts_are_cut_to_the_limit_and_never_make_a_table_unreadable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
