// Appends tables to a trace file as chunks, and keeps the directory that lists them.
// After a failed write it does nothing more, so callers check only at chunk_writer_flush().
#pragma once

#include "trace/model/chunk.h"
#include "trace/model/model.h"
#include "trace/write/file/table_writer.h"

// Rows that go to the file as they come, and once more, together, before each directory.
struct repeated_rows {
    u64_array values; // Row by row.
    size_t written;   // How many of the values.
};

struct chunk_writer {
    int fd;        // Borrowed. -1 for one that is apart from any file.
    uint64_t size; // Of the file, once flushed.
    int failure;   // errno
    uint32_t span; // That the next chunks belong to.
    struct table_writer table;
    byte_array unwritten;
    ARRAY(struct chunk) unlisted;
    struct repeated_rows levels, spans;
};

// Starts a new file.
void chunk_writer_init(struct chunk_writer *writer, int fd, uint32_t tick_ns);
// Goes on at the end of a file. `directory` is its last, or NULL if it has no trailer.
void chunk_writer_resume(struct chunk_writer *writer, int fd, uint64_t size, uint32_t span,
                         const struct chunk *directory);
// Gathers one span's chunks and levels in memory, for chunk_writer_adopt().
void chunk_writer_init_apart(struct chunk_writer *writer);
void chunk_writer_free(struct chunk_writer *writer);

// Ends the table that was being filled, unless it is empty.
void chunk_writer_put(struct chunk_writer *writer, enum chunk_type type);

// Adds a chunk of another file, as chunk_read() gave its `bytes`, whose header this changes.
void chunk_writer_put_whole(struct chunk_writer *writer, const struct chunk *chunk, uint32_t span,
                            byte_array *bytes);

// Moves all that `apart` has gathered to the end of the file.
void chunk_writer_adopt(struct chunk_writer *writer, struct chunk_writer *apart);

// Ends the table first if `rows` more might not fit.
static inline void chunk_writer_make_room(struct chunk_writer *writer, enum chunk_type type,
                                          size_t rows) {
    if (table_writer_is_full(&writer->table, rows))
        chunk_writer_put(writer, type);
}

void chunk_writer_add_level(struct chunk_writer *writer, uint32_t heap_in_file, struct amount live,
                            struct peak peak, uint32_t tick_ns);
// Makes the current span part of the trace, and moves on to the next.
void chunk_writer_commit_span(struct chunk_writer *writer, const uint64_t row[SPAN_COLUMNS]);

// Writes the last directory and the trailer.
void chunk_writer_close(struct chunk_writer *writer);
bool chunk_writer_flush(struct chunk_writer *writer, struct error *err);
