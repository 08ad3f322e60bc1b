// Makes a trace out of births, deaths and notes: holds the live blocks, gathers spans and hands
// them to the file. It judges nothing; ingest/tracking/tracker.h turns heap calls into these
// operations.
//
// After a failed write, operations are still accepted, and the next flush reports the failure.
#pragma once

#include "trace/write/bookmarks.h"
#include "trace/write/live_state.h"
#include "trace/write/rotation.h"

struct builder_options {
    uint32_t tick_ns;         // Times are rounded down to this.
    uint32_t span_operations; // 0 for the largest.
    uint64_t keep_bytes;      // Bounds the disk used, by dropping the oldest spans. 0 keeps all.
};

// A block, but for what the builder knows itself.
struct new_block {
    uint64_t address, size;
    struct site_id site;
    struct thread_id thread;
    struct scope_id scope;
    uint8_t growth;
    bool is_from_realloc;
};

struct builder {
    struct catalog *catalog;
    struct live_table live;
    struct span_buffer span;
    struct writer_source source;
    struct rotation files;
    u32_array birth_index; // By operation of this span: its place in span.births.
    struct trace_live_state live_state;
    struct bookmarks bookmarks;
    uint64_t events_written, finding_count;
    thread_id_array ended_threads, unused_threads;
    size_t threads_left_by_sweep;
    bool has_failed;
    struct error failure;
};

// The catalog and the file are borrowed.
void builder_init(struct builder *builder, struct catalog *catalog, struct output_file *file,
                  struct builder_options options);
void builder_free(struct builder *builder);

// Before builder_start(): what a trace that starts in the middle of a run inherits.
void builder_inherit_block(struct builder *builder, const struct block *block);
void builder_inherit_note(struct builder *builder, const struct note *note);

bool builder_start(struct builder *builder, uint64_t position, uint64_t time_ns, struct error *err);

// Later operations and notes happen at this time. It never goes back.
static inline void builder_set_time(struct builder *builder, uint64_t time_ns) {
    uint64_t tick_ns = builder->source.tick_ns;
    if (time_ns >= builder->span.now_ns + tick_ns)
        builder->span.now_ns = time_ns - time_ns % tick_ns;
}

static inline uint64_t builder_position(const struct builder *builder) {
    return span_buffer_end(&builder->span);
}

static inline struct amount builder_heap_amount(const struct builder *builder,
                                                struct heap_id heap) {
    return heap.value < builder->span.levels.count ? builder->span.levels.items[heap.value].live
                                                   : (struct amount){0};
}

// Births and deaths are in trace/write/builder_operations.h.
void builder_add_note(struct builder *builder, struct note note);
// The text gives the cause and, after a semicolon, the remedy.
void builder_add_lack(struct builder *builder, enum lack_kind kind, const char *text);
// Of the blocks that are live now. It fills in the counts, and ends the span.
void builder_add_snapshot(struct builder *builder, const struct snapshot *snapshot,
                          struct snapshot_note about);

struct thread_id builder_add_thread(struct builder *builder, uint64_t tid);
void builder_rename_thread(struct builder *builder, struct thread_id thread, const char *name);
// Its id is used again once no live block refers to it.
void builder_end_thread(struct builder *builder, struct thread_id thread);
// The catalog has new symbols for this frame.
void builder_frame_resolved(struct builder *builder, struct frame_id frame);

// A failure is kept for the next flush.
void builder_end_span(struct builder *builder);
// As trace_writer_append_encoded(). A builder with --keep must have its paired spans written at
// once.
bool builder_append_encoded(struct builder *builder, bool waits);
// Ends the current span, if it holds anything, so that readers can see it.
bool builder_flush(struct builder *builder, struct error *err);
// Completes and closes the file.
bool builder_finish(struct builder *builder, struct error *err);
