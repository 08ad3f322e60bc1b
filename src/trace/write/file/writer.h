// Writes one trace file, span by span, with its index.
#pragma once

#include "trace/write/file/definition_writer.h"
#include "trace/write/span_buffer.h"

struct trace_writer;

struct writer_source {
    const struct catalog *catalog;
    const struct live_table *live;
    uint32_t tick_ns;
    uint32_t span_operations; // The most that a span holds.
};

// The descriptor and all of `source` are borrowed.
struct trace_writer *trace_writer_create(int fd, const struct writer_source *source);
void trace_writer_destroy(struct trace_writer *writer);

// The first span has no operations: it gives the file the blocks that are live as it starts.
bool trace_writer_put_span(struct trace_writer *writer, const struct span_buffer *span,
                           struct error *err);
// Writes what changed in the catalog since the last span, such as symbols.
bool trace_writer_put_definitions(struct trace_writer *writer, struct error *err);
bool trace_writer_finish(struct trace_writer *writer, struct error *err);

uint64_t trace_writer_size(const struct trace_writer *writer);
struct definition_writer *trace_writer_definitions(struct trace_writer *writer);
