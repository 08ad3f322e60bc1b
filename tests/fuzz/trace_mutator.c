#include "trace_mutator.h"

#include "base/os/os.h"
#include "support.h"
#include "trace/read/table.h"
#include "trace/write/file/table_writer.h"

#include <string.h>
#include <xxhash.h>

enum { SIZE_OFFSET = 16, PAYLOAD_CHECKSUM_OFFSET = 20, HEADER_CHECKSUM_OFFSET = 28 };

static uint64_t random_state;

static uint64_t random_below(uint64_t limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (random_state >> 33) % limit;
}

static void seal(uint8_t *header) {
    uint32_t checksum = (uint32_t)XXH3_64bits(header, HEADER_CHECKSUM_OFFSET);
    memcpy(header + HEADER_CHECKSUM_OFFSET, &checksum, sizeof checksum);
}

void trace_repair_checksums(uint8_t *data, size_t size) {
    if (size < TRACE_HEADER_BYTES)
        return;
    seal(data);
    for (size_t offset = TRACE_HEADER_BYTES; size - offset >= CHUNK_HEADER_BYTES;) {
        uint8_t *header = data + offset;
        uint32_t payload_bytes;
        memcpy(&payload_bytes, header + SIZE_OFFSET, sizeof payload_bytes);
        offset += CHUNK_HEADER_BYTES;
        if (payload_bytes > size - offset) {
            seal(header);
            return;
        }
        uint64_t checksum = XXH3_64bits(data + offset, payload_bytes);
        memcpy(header + PAYLOAD_CHECKSUM_OFFSET, &checksum, sizeof checksum);
        seal(header);
        offset += payload_bytes;
    }
}

static uint64_t changed_value(const struct table *table, size_t row, size_t column) {
    uint64_t value = table_value(table, row, column);
    switch (random_below(6)) {
    case 0:
        return value + random_below(7) - 3;
    case 1:
        return random_below(8);
    case 2:
        return value ^ UINT64_C(1) << random_below(64);
    case 3:
        return (UINT64_C(1) << random_below(64)) - random_below(2);
    case 4:
        return UINT64_MAX - random_below(4);
    default:
        return table_value(table, random_below(table->chunk.rows), column);
    }
}

// Changes a value, or drops or repeats a row. Leaves the result in the writer's payload.
static void change_table(struct table *table, struct table_writer *writer, struct chunk *chunk) {
    for (size_t text = 1; text < table->texts.count; text++)
        table_writer_text(writer, table->texts.items[text]);
    size_t chosen = random_below(chunk->rows), copies = 1;
    if (random_below(6) == 0) {
        copies = chunk->rows > 1 && random_below(2) ? 0 : 2;
    } else {
        size_t column = random_below(table->column_count);
        table->columns[column].items[chosen] = changed_value(table, chosen, column);
    }
    for (size_t row = 0; row < chunk->rows; row++) {
        uint64_t values[TABLE_MAX_COLUMNS];
        for (size_t column = 0; column < table->column_count; column++)
            values[column] = table_value(table, row, column);
        for (size_t copy = 0; copy < (row == chosen ? copies : 1); copy++)
            table_writer_add(writer, values, table->column_count);
    }
    chunk->rows = (uint32_t)writer->rows;
    table_writer_finish(writer);
    chunk->size = (uint32_t)writer->payload.count;
}

// Appends what takes the chunk's place: nothing, two of it, or a changed one.
static void append_changed(byte_array *out, struct source *source, struct chunk chunk,
                           const uint8_t *payload) {
    static struct table table;
    static struct table_writer writer;
    if (!writer.tile)
        table_writer_init(&writer);
    struct error err;
    switch (random_below(16)) {
    case 0:
        return;
    case 1:
        chunk_append(out, &chunk, payload);
        break;
    case 2:
        chunk.span += (uint32_t)random_below(5) - 2;
        break;
    case 3:
        chunk.type = (uint16_t)random_below(CHUNK_TYPE_COUNT + 1);
        break;
    default:
        if (chunk.rows == 0 || chunk.rows == TABLE_MAX_ROWS ||
            !table_load(&table, source, &chunk, &err) || table.column_count == 0 ||
            table.column_count > SPAN_COLUMNS ||
            !table_load_all(&table, source, &chunk, table.column_count, &err))
            break;
        change_table(&table, &writer, &chunk);
        payload = writer.payload.items;
    }
    chunk_append(out, &chunk, payload);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    static struct memory_file file;
    if (!*file.path)
        file = memory_file_create();
    random_state = seed;
    trace_repair_checksums(data, size);
    memory_file_set(&file, data, size);
    struct error err;
    CLEANUP(source_cleanup) struct source *source = source_open(file.path, &err);
    REQUIRE(source);

    struct chunk chunk, chosen = {0};
    uint64_t seen = 0;
    for (uint64_t offset = TRACE_HEADER_BYTES;
         chunk_read_header(source, offset, &chunk) && chunk_end(&chunk) <= size;
         offset = chunk_end(&chunk))
        if (random_below(++seen) == 0)
            chosen = chunk;
    if (seen == 0 || random_below(8) == 0)
        return LLVMFuzzerMutate(data, size, max_size);

    CLEANUP(array_cleanup) byte_array out = {0};
    bytes_append(&out, data, chosen.offset);
    append_changed(&out, source, chosen, data + chosen.offset + CHUNK_HEADER_BYTES);
    bytes_append(&out, data + chunk_end(&chosen), size - chunk_end(&chosen));
    size = min_u64(out.count, max_size);
    memcpy(data, out.items, size);
    return size;
}
