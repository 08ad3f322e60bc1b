#include "trace/write/file/chunk_writer.h"

#include "base/os/file.h"

#include <errno.h>

// Directories come in a chain, so that the writer's memory does not grow with the run.
enum { ENTRIES_PER_DIRECTORY = 8192, WRITE_BYTES = 1 << 20 };

void chunk_writer_init(struct chunk_writer *writer, int fd, uint32_t tick_ns) {
    *writer = (struct chunk_writer){.fd = fd, .size = TRACE_HEADER_BYTES};
    table_writer_init(&writer->table);
    trace_header_append(&writer->unwritten, tick_ns);
}

void chunk_writer_resume(struct chunk_writer *writer, int fd, uint64_t size, uint32_t span,
                         const struct chunk *directory) {
    *writer = (struct chunk_writer){.fd = fd, .size = size, .span = span};
    table_writer_init(&writer->table);
    if (directory)
        array_push(&writer->unlisted, *directory);
}

void chunk_writer_init_apart(struct chunk_writer *writer) {
    chunk_writer_resume(writer, -1, 0, 0, NULL);
}

void chunk_writer_free(struct chunk_writer *writer) {
    table_writer_free(&writer->table);
    array_free(&writer->unwritten);
    array_free(&writer->unlisted);
    array_free(&writer->levels.values);
    array_free(&writer->spans.values);
}

static void write_out(struct chunk_writer *writer) {
    if (!writer->failure &&
        !file_write_all(writer->fd, writer->unwritten.items, writer->unwritten.count))
        writer->failure = errno;
    writer->unwritten.count = 0;
}

static struct chunk append(struct chunk_writer *writer, enum chunk_type type, uint16_t flags,
                           size_t rows, const byte_array *payload) {
    struct chunk chunk = {.offset = writer->size,
                          .size = (uint32_t)payload->count,
                          .rows = (uint32_t)rows,
                          .span = writer->span,
                          .type = (uint16_t)type,
                          .flags = flags};
    chunk_append(&writer->unwritten, &chunk, payload->items);
    writer->size = chunk_end(&chunk);
    if (writer->unwritten.count >= WRITE_BYTES && writer->fd >= 0)
        write_out(writer);
    return chunk;
}

static struct chunk append_table(struct chunk_writer *writer, enum chunk_type type,
                                 uint16_t flags) {
    size_t rows = writer->table.rows;
    writer->table.type = type;
    table_writer_finish(&writer->table);
    return append(writer, type, flags, rows, &writer->table.payload);
}

void chunk_writer_put(struct chunk_writer *writer, enum chunk_type type) {
    if (writer->table.rows)
        array_push(&writer->unlisted, append_table(writer, type, 0));
}

void chunk_writer_put_whole(struct chunk_writer *writer, const struct chunk *chunk, uint32_t span,
                            byte_array *bytes) {
    struct chunk moved = *chunk;
    moved.offset = writer->size;
    moved.span = span;
    chunk_header_set_span(bytes->items, span);
    write_out(writer);
    if (!writer->failure && !file_write_all(writer->fd, bytes->items, bytes->count))
        writer->failure = errno;
    writer->size = chunk_end(&moved);
    array_push(&writer->unlisted, moved);
}

// A reader that walks a file with no directory needs each span's rows as they come. One that has a
// directory would rather read them all in one chunk. So they are written twice, and only the copy
// is listed.
static void put_repeated(struct chunk_writer *writer, struct repeated_rows *rows,
                         enum chunk_type type, size_t column_count, bool is_copy) {
    size_t end = rows->values.count;
    for (size_t start = is_copy ? 0 : rows->written; start < end; start += column_count) {
        table_writer_add(&writer->table, rows->values.items + start, column_count);
        if (start + column_count < end && !table_writer_is_full(&writer->table, 1))
            continue;
        struct chunk chunk = append_table(writer, type, is_copy ? CHUNK_IS_COPY : 0);
        if (is_copy)
            array_push(&writer->unlisted, chunk);
    }
    if (is_copy)
        rows->values.count = 0;
    rows->written = rows->values.count;
}

// Leaves the new directory as the first entry of the next.
static void put_directory(struct chunk_writer *writer) {
    put_repeated(writer, &writer->levels, CHUNK_HEAP_LEVELS, LEVEL_COLUMNS, true);
    put_repeated(writer, &writer->spans, CHUNK_SPANS, SPAN_COLUMNS, true);
    uint64_t previous_end = 0;
    array_each (chunk, &writer->unlisted) {
        uint64_t row[ENTRY_COLUMNS] = {[ENTRY_TYPE] = chunk->type,
                                       [ENTRY_SPAN] = chunk->span,
                                       [ENTRY_ROWS] = chunk->rows,
                                       [ENTRY_SIZE] = chunk->size,
                                       [ENTRY_OFFSET] = chunk->offset - previous_end};
        table_writer_add(&writer->table, row, ENTRY_COLUMNS);
        previous_end = chunk_end(chunk);
    }
    writer->unlisted.count = 0;
    chunk_writer_put(writer, CHUNK_DIRECTORY);
}

static void add_repeated(struct repeated_rows *rows, const uint64_t *row, size_t column_count) {
    for (size_t column = 0; column < column_count; column++)
        array_push(&rows->values, row[column]);
}

void chunk_writer_adopt(struct chunk_writer *writer, struct chunk_writer *apart) {
    array_each (chunk, &apart->unlisted) {
        chunk->offset += writer->size;
        array_push(&writer->unlisted, *chunk);
    }
    bytes_append(&writer->unwritten, apart->unwritten.items, apart->unwritten.count);
    writer->size += apart->size;
    add_repeated(&writer->levels, apart->levels.values.items, apart->levels.values.count);
    apart->size = apart->unlisted.count = apart->unwritten.count = apart->levels.values.count = 0;
}

void chunk_writer_add_level(struct chunk_writer *writer, uint32_t heap_in_file, struct amount live,
                            struct peak peak, uint32_t tick_ns) {
    uint64_t row[LEVEL_COLUMNS] = {
        [LEVEL_SPAN] = writer->span,
        [LEVEL_HEAP] = heap_in_file,
        [LEVEL_BYTES] = live.bytes,
        [LEVEL_COUNT] = live.count,
        [LEVEL_PEAK_BYTES] = peak.bytes,
        [LEVEL_PEAK_POSITION] = peak.position,
        [LEVEL_PEAK_TIME] = peak.time_ns / tick_ns,
    };
    add_repeated(&writer->levels, row, LEVEL_COLUMNS);
}

void chunk_writer_commit_span(struct chunk_writer *writer, const uint64_t row[SPAN_COLUMNS]) {
    add_repeated(&writer->spans, row, SPAN_COLUMNS);
    put_repeated(writer, &writer->levels, CHUNK_HEAP_LEVELS, LEVEL_COLUMNS, false);
    put_repeated(writer, &writer->spans, CHUNK_SPANS, SPAN_COLUMNS, false);
    if (writer->unlisted.count >= ENTRIES_PER_DIRECTORY ||
        writer->levels.values.count >= (size_t)ENTRIES_PER_DIRECTORY * LEVEL_COLUMNS)
        put_directory(writer);
    writer->span++;
}

void chunk_writer_close(struct chunk_writer *writer) {
    put_directory(writer);
    byte_array *payload = &writer->table.payload;
    payload->count = 0;
    bytes_append_fixed(payload, writer->unlisted.items[0].offset, sizeof(uint64_t));
    append(writer, CHUNK_TRAILER, 0, 0, payload);
}

bool chunk_writer_flush(struct chunk_writer *writer, struct error *err) {
    write_out(writer);
    errno = writer->failure;
    return !writer->failure || error_from_errno(err, "writing failed");
}
