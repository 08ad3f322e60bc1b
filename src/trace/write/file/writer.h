// Writes one trace file, span by span, with its index.
//
// A span is stored by block, not by operation, in three tables: the blocks that are born and die in
// it, those that outlive it, and older ones that die in it. Most blocks are of the first kind, and
// take one row for two operations. A block that crosses spans is stored whole at both ends. So a
// question about births reads only the spans of the births, one about deaths only those of the
// deaths, and neither has to look a block up elsewhere. Each row has its positions, from which the
// order of the operations can be put together again; a fourth table has each position's time.
//
// The span's row in the index is written last, after all that it refers to. So a file that is cut
// at any byte is a sound trace of its whole spans.
#pragma once

#include "trace/write/file/definition_writer.h"
#include "trace/write/span_buffer.h"

struct trace_writer;

struct writer_source {
    const struct catalog *catalog;
    const struct live_table *live;
    uint32_t tick_ns;
    uint32_t span_operations; // The most that a span holds.
    // For spans that will be spliced between those of the catalog's own file: ids stay the
    // catalog's, and a block from before this file's start may still be temporary.
    bool is_verbatim;
};

// The descriptor and all of `source` are borrowed.
struct trace_writer *trace_writer_create(int fd, const struct writer_source *source);
void trace_writer_destroy(struct trace_writer *writer);

// The first span has no operations: it gives the file the blocks that are live as it starts.
bool trace_writer_put_span(struct trace_writer *writer, const struct span_buffer *span,
                           struct error *err);
// A paired span may reach the file only later: with this call, or before anything that is not a
// paired span. Returns whether it has appended one. None may be left when the writer is destroyed.
bool trace_writer_append_encoded(struct trace_writer *writer, bool waits);
// Writes what changed in the catalog since the last span, such as symbols.
bool trace_writer_put_definitions(struct trace_writer *writer, struct error *err);
bool trace_writer_finish(struct trace_writer *writer, struct error *err);

uint64_t trace_writer_size(const struct trace_writer *writer);
struct definition_writer *trace_writer_definitions(struct trace_writer *writer);
