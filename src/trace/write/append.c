#include "trace/write/append.h"

#include "trace/write/file/definition_writer.h"

#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = TEXT_MAX_BYTES / 2 };

// One of the two is set.
struct addition {
    const frame_id_array *frames;
    const named_code_array *files;
};

static void put_symbols(struct chunk_writer *writer, const struct trace *trace,
                        const frame_id_array *frames) {
    CLEANUP(definition_writer_free)
    struct definition_writer definitions = {.catalog = &trace->catalog};
    // The properties are in the file already.
    memcpy(definitions.written_properties, trace->catalog.properties,
           sizeof definitions.written_properties);
    // The catalog was read from this file, so its ids are the file's.
    for (uint32_t frame = 0; frame < trace->catalog.frames.count; frame++)
        array_push(&definitions.ids[DEFINE_FRAME].in_file, frame);
    array_each (frame, frames)
        definition_writer_frame_resolved(&definitions, *frame);
    definition_writer_put(&definitions, writer);
}

static void put_code(struct chunk_writer *writer, const named_code_array *files) {
    array_each (file, files) {
        size_t size = strlen(file->code.text);
        for (size_t offset = 0; offset < size; offset += PIECE_BYTES) {
            CLEANUP(memory_cleanup)
            char *piece = memory_format("%.*s", PIECE_BYTES, file->code.text + offset);
            chunk_writer_make_room(writer, CHUNK_SOURCE_FILES, 1);
            uint64_t row[CODE_COLUMNS] = {[CODE_COLUMN_STATE] = file->code.state,
                                          [CODE_COLUMN_SIZE] = size,
                                          [CODE_COLUMN_OFFSET] = offset};
            row[CODE_COLUMN_PATH] = table_writer_text(&writer->table, file->path);
            row[CODE_COLUMN_PIECE] = table_writer_text(&writer->table, piece);
            table_writer_add(&writer->table, row, CODE_COLUMNS);
        }
    }
    chunk_writer_put(writer, CHUNK_SOURCE_FILES);
}

static bool write_addition(const struct trace *trace, struct addition addition, int fd,
                           uint64_t end, struct error *err) {
    // A trailer would vouch for a file that was cut.
    bool is_whole = trace->chunks.state == FILE_WHOLE;
    CLEANUP(chunk_writer_free) struct chunk_writer writer = {0};
    chunk_writer_resume(&writer, fd, end, (uint32_t)trace->spans.count,
                        is_whole ? &trace->chunks.last_directory : NULL);
    if (addition.frames)
        put_symbols(&writer, trace, addition.frames);
    if (addition.files)
        put_code(&writer, addition.files);
    if (is_whole)
        chunk_writer_close(&writer);
    return chunk_writer_flush(&writer, err);
}

static bool append(const struct trace *trace, struct addition addition, struct output_file *file,
                   struct error *err) {
    off_t end = (off_t)(trace->chunks.state == FILE_WHOLE ? trace->chunks.finished_bytes
                                                          : trace->chunks.flaw_offset);
    if (ftruncate(file->fd, end) != 0 || lseek(file->fd, end, SEEK_SET) != end)
        return error_from_errno(err, "cannot write %s", file->path);
    if (write_addition(trace, addition, file->fd, (uint64_t)end, err))
        return output_file_close(file, err);
    error_add_context(err, "%s", file->path);
    return error_add_hint(err, ftruncate(file->fd, end) == 0
                                   ? "make room, and try again; the trace is unchanged"
                                   : "make room; the trace's events can still be read");
}

bool trace_append_symbols(const struct trace *trace, const frame_id_array *frames,
                          struct output_file *file, struct error *err) {
    return append(trace, (struct addition){.frames = frames}, file, err);
}

bool trace_append_code(const struct trace *trace, const named_code_array *files,
                       struct output_file *file, struct error *err) {
    return append(trace, (struct addition){.files = files}, file, err);
}
