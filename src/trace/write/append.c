#include "trace/write/append.h"

#include "trace/write/file/definition_writer.h"

#include <string.h>
#include <unistd.h>

static bool write_symbols(const struct trace *trace, const frame_id_array *frames, int fd,
                          uint64_t end, struct error *err) {
    // A trailer would vouch for a file that was cut.
    bool is_whole = trace->chunks.state == FILE_WHOLE;
    CLEANUP(chunk_writer_free) struct chunk_writer writer = {0};
    chunk_writer_resume(&writer, fd, end, (uint32_t)trace->spans.count,
                        is_whole ? &trace->chunks.last_directory : NULL);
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
    definition_writer_put(&definitions, &writer);
    if (is_whole)
        chunk_writer_close(&writer);
    return chunk_writer_flush(&writer, err);
}

bool trace_append_symbols(const struct trace *trace, const frame_id_array *frames,
                          struct output_file *file, struct error *err) {
    off_t end = (off_t)(trace->chunks.state == FILE_WHOLE ? trace->chunks.finished_bytes
                                                          : trace->chunks.flaw_offset);
    if (ftruncate(file->fd, end) != 0 || lseek(file->fd, end, SEEK_SET) != end)
        return error_from_errno(err, "cannot write %s", file->path);
    if (write_symbols(trace, frames, file->fd, (uint64_t)end, err))
        return output_file_close(file, err);
    error_add_context(err, "%s", file->path);
    return error_add_hint(err, ftruncate(file->fd, end) == 0
                                   ? "make room, and try again; the trace is unchanged"
                                   : "make room; the trace's events can still be read");
}
