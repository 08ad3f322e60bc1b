#include "trace/write/builder.h"

#include "trace/model/note_cells.h"

// Small spans let a small --keep be met closely.
enum { KEPT_BYTES_PER_OPERATION = 512, MIN_KEPT_SPAN_OPERATIONS = 128 };
enum { MIN_THREADS_TO_SWEEP = 1024, BLOCKS_SWEPT_PER_THREAD = 16, MAX_SPAN_NOTES = 16384 };

void builder_init(struct builder *builder, struct catalog *catalog, struct output_file *file,
                  struct builder_options options) {
    size_t operations = options.span_operations ? options.span_operations : TABLE_MAX_ROWS;
    if (options.keep_bytes)
        operations =
            (size_t)min_u64(operations, max_u64(options.keep_bytes / KEPT_BYTES_PER_OPERATION,
                                                MIN_KEPT_SPAN_OPERATIONS));
    *builder = (struct builder){.catalog = catalog};
    builder->source = (struct writer_source){.catalog = catalog,
                                             .live = &builder->live,
                                             .tick_ns = options.tick_ns,
                                             .span_operations = (uint32_t)operations};
    rotation_init(&builder->files, file, &builder->source, options.keep_bytes);
    array_reserve(&builder->span.times_ns, operations);
    array_reserve(&builder->span.births, operations);
    array_reserve(&builder->span.deaths, operations);
    array_extend(&builder->birth_index, operations);
}

static void clear_notes(struct span_buffer *span) {
    array_each (note, &span->notes)
        note_free_copy(note);
    span->notes.count = 0;
}

void builder_free(struct builder *builder) {
    rotation_free(&builder->files);
    live_table_free(&builder->live);
    clear_notes(&builder->span);
    array_free(&builder->span.times_ns);
    array_free(&builder->span.births);
    array_free(&builder->span.deaths);
    array_free(&builder->span.notes);
    array_free(&builder->span.levels);
    array_free(&builder->span.changed_heaps);
    array_free(&builder->birth_index);
    trace_live_state_free(&builder->live_state);
    bookmarks_free(&builder->bookmarks);
    array_free(&builder->ended_threads);
    array_free(&builder->unused_threads);
}

static void clear_span(struct span_buffer *span) {
    span->position += span->times_ns.count;
    span->times_ns.count = span->births.count = span->deaths.count = 0;
    span->event_count = 0;
    clear_notes(span);
    span->snapshot = NULL;
    span->paired = NULL;
    array_each (heap, &span->changed_heaps)
        span->levels.items[heap->value].has_changed = false;
    span->changed_heaps.count = 0;
    span_buffer_start_level(span, &span->total);
}

static void push_note(void *span_buffer, const struct note *note) {
    struct span_buffer *span = span_buffer;
    array_push(&span->notes, note_copy(note));
}

// Gives the file that starts here its first span.
static bool start_file(struct builder *builder, struct error *err) {
    struct span_buffer *span = &builder->span;
    for_each_id (struct heap_id, heap, &span->levels)
        if (span->levels.items[heap.value].live.count)
            span_buffer_level_to_change(span, heap);
    trace_live_state_each(&builder->live_state, push_note, span);
    bool is_started = rotation_start_file(&builder->files, span, err);
    clear_span(span);
    return is_started;
}

// Frees the ids of the ended threads that no live block refers to, so that a program that starts
// threads for ever does not grow the catalog. It walks all live blocks, so it waits until enough
// threads have ended to pay for that, and for the bookmarks, whose dead blocks name threads too.
static void sweep_threads(struct builder *builder) {
    size_t worth_sweeping = 2 * builder->threads_left_by_sweep + MIN_THREADS_TO_SWEEP +
                            builder->live.blocks.count / BLOCKS_SWEPT_PER_THREAD;
    if (builder->ended_threads.count < worth_sweeping || builder->bookmarks.positions.count)
        return;
    CLEANUP(memory_cleanup)
    bool *is_used = memory_zeroed(builder->catalog->threads.count, sizeof *is_used);
    array_each (block, &builder->live.blocks)
        if (id_is_set(block->site))
            is_used[block->thread.value] = true;
    size_t kept = 0;
    array_each (thread, &builder->ended_threads) {
        if (is_used[thread->value]) {
            builder->ended_threads.items[kept++] = *thread;
            continue;
        }
        rotation_forget_thread(&builder->files, *thread);
        catalog_name_thread(builder->catalog, *thread, NULL);
        array_push(&builder->unused_threads, *thread);
    }
    builder->ended_threads.count = builder->threads_left_by_sweep = kept;
}

void builder_end_span(struct builder *builder) {
    struct error *err = &builder->failure;
    builder->events_written += builder->span.event_count;
    if (!builder->has_failed)
        builder->has_failed = !rotation_put_span(&builder->files, &builder->span, err);
    bookmarks_end_span(&builder->bookmarks, &builder->span);
    clear_span(&builder->span);
    if (!builder->has_failed && rotation_wants_next_file(&builder->files))
        builder->has_failed = !start_file(builder, err);
    sweep_threads(builder);
}

bool builder_append_encoded(struct builder *builder, bool waits) {
    return builder->files.writer && trace_writer_append_encoded(builder->files.writer, waits);
}

void builder_inherit_block(struct builder *builder, const struct block *block) {
    struct heap_id heap = catalog_site(builder->catalog, block->site)->heap;
    struct live_cursor cursor = live_table_find(&builder->live, heap, block->address);
    if (cursor.block)
        return;
    *live_table_insert(&builder->live, &cursor) = *block;
    span_buffer_count(&builder->span, builder->catalog, block->site,
                      block_weight(builder->catalog, block));
}

void builder_inherit_note(struct builder *builder, const struct note *note) {
    trace_live_state_update(&builder->live_state, note);
}

bool builder_start(struct builder *builder, uint64_t position, uint64_t time_ns,
                   struct error *err) {
    builder->span.position = position;
    builder_set_time(builder, time_ns);
    clear_span(&builder->span);
    return start_file(builder, err);
}

void builder_add_note(struct builder *builder, struct note note) {
    note.position = builder_position(builder);
    note.time_ns = builder->span.now_ns;
    builder->finding_count += note_is_mistake(&note);
    push_note(&builder->span, &note);
    trace_live_state_update(&builder->live_state, &note);
    if (!builder->span.paired &&
        builder->span.notes.count >= min_u64(MAX_SPAN_NOTES, builder->source.span_operations))
        builder_end_span(builder);
}

void builder_add_lack(struct builder *builder, enum lack_kind kind, const char *text) {
    builder_add_note(builder,
                     (struct note){.kind = NOTE_WARNING, .warning = {.kind = kind, .text = text}});
}

void builder_add_snapshot(struct builder *builder, const struct snapshot *snapshot,
                          struct snapshot_note about) {
    builder->span.snapshot = snapshot;
    about.block_count = snapshot->blocks.count;
    about.edge_count = snapshot->edges.count;
    builder_add_note(builder, (struct note){.kind = NOTE_SNAPSHOT, .snapshot = about});
    if (builder->span.snapshot) // Unless that note has filled the span, and so ended it.
        builder_end_span(builder);
}

struct thread_id builder_add_thread(struct builder *builder, uint64_t tid) {
    struct catalog *catalog = builder->catalog;
    thread_id_array *unused = &builder->unused_threads;
    struct thread_id thread = {(uint32_t)catalog->threads.count};
    if (unused->count)
        thread = unused->items[--unused->count];
    array_extend(&catalog->threads, thread.value + (size_t)1);
    catalog->threads.items[thread.value].tid = tid;
    return thread;
}

void builder_rename_thread(struct builder *builder, struct thread_id thread, const char *name) {
    catalog_name_thread(builder->catalog, thread, name);
    rotation_thread_renamed(&builder->files, thread);
}

void builder_end_thread(struct builder *builder, struct thread_id thread) {
    array_push(&builder->ended_threads, thread);
}

void builder_frame_resolved(struct builder *builder, struct frame_id frame) {
    rotation_frame_resolved(&builder->files, frame);
}

static bool report(const struct builder *builder, struct error *err) {
    if (builder->has_failed)
        *err = builder->failure;
    return !builder->has_failed;
}

bool builder_flush(struct builder *builder, struct error *err) {
    if (builder->span.times_ns.count || builder->span.notes.count)
        builder_end_span(builder);
    else if (!builder->has_failed)
        builder->has_failed = !rotation_put_definitions(&builder->files, &builder->failure);
    return report(builder, err);
}

bool builder_finish(struct builder *builder, struct error *err) {
    return builder_flush(builder, err) && rotation_finish(&builder->files, err);
}
