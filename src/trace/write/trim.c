#include "trace/write/trim.h"

#include "base/os/parallel.h"
#include "trace/model/note_cells.h"
#include "trace/read/live_blocks.h"
#include "trace/read/note_reader.h"
#include "trace/read/snapshot_reader.h"
#include "trace/read/span_operations.h"
#include "trace/write/builder.h"
#include "trace/write/builder_operations.h"

struct ordered_note {
    struct note note; // Its text is owned.
    size_t number;    // Keeps notes of one position and time in the order that they were read.
};

struct trim {
    const struct trace *trace;
    struct builder builder;
    struct moment from, to;
    size_t first_span;
    ARRAY(struct ordered_note) notes; // Of the span being copied.
};

static void clear_notes(struct trim *trim) {
    array_each (ordered, &trim->notes)
        note_free_copy(&ordered->note);
    trim->notes.count = 0;
}

static void trim_free(struct trim *trim) {
    clear_notes(trim);
    array_free(&trim->notes);
    builder_free(&trim->builder);
}

static bool is_before_start(const struct trim *trim, const struct note *note) {
    return note->position < trim->from.end || note->time_ns < trim->from.time_ns;
}

static bool inherit_note(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct trim *trim = context;
    if (is_before_start(trim, note))
        builder_inherit_note(&trim->builder, note);
    return true;
}

static void inherit_block(void *builder, const struct block *block) {
    builder_inherit_block(builder, block);
}

static bool queue_note(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct trim *trim = context;
    if (is_before_start(trim, note) || note->position > trim->to.end ||
        note->time_ns > trim->to.time_ns)
        return true;
    array_push(&trim->notes,
               (struct ordered_note){.note = note_copy(note), .number = trim->notes.count});
    return true;
}

static int compare_notes(const void *left, const void *right) {
    const struct ordered_note *a = left, *b = right;
    int order = compare_u64(a->note.position, b->note.position);
    order = order ? order : compare_u64(a->note.time_ns, b->note.time_ns);
    return order ? order : compare_u64(a->number, b->number);
}

static bool copy_operation(struct trim *trim, const struct span_operations *operations,
                           struct operation operation, struct error *err) {
    const struct block_rows *rows = &operations->tables[operation.table];
    struct builder *builder = &trim->builder;
    struct block block = block_rows_block(rows, operation.row);
    struct heap_id heap = catalog_site(builder->catalog, block.site)->heap;
    struct live_cursor cursor = live_table_find(&builder->live, heap, block.address);
    if ((cursor.block != NULL) != operation.is_death)
        return chunk_damaged(&rows->table.chunk, err);
    if (operation.is_death) {
        struct death death = block_rows_death(rows, operation.row);
        builder_set_time(builder, death.time_ns);
        builder_add_death(builder, &cursor, &death);
    } else {
        builder_set_time(builder, block.birth_ns);
        builder_add_birth(builder, &cursor,
                          &(struct new_block){.address = block.address,
                                              .size = block.size,
                                              .site = block.site,
                                              .thread = block.thread,
                                              .scope = block.scope,
                                              .growth = block.growth,
                                              .is_from_realloc = block.is_from_realloc});
    }
    return true;
}

static bool copy_operations(struct trim *trim, const struct span_operations *operations,
                            uint64_t span_position, struct interval positions, struct error *err) {
    for (uint64_t position = positions.from; position < positions.to; position++)
        if (!copy_operation(trim, operations, operations->order.items[position - span_position],
                            err))
            return false;
    return true;
}

static bool copy_note(struct trim *trim, const struct note *note, struct error *err) {
    builder_set_time(&trim->builder, note->time_ns);
    if (note->kind != NOTE_SNAPSHOT) {
        builder_add_note(&trim->builder, *note);
        return true;
    }
    CLEANUP(snapshot_free) struct snapshot snapshot = {0};
    struct snapshot_entry entry = snapshot_entry_of(note);
    if (!snapshot_read(&snapshot, trim->trace, &entry, err))
        return false;
    builder_add_snapshot(&trim->builder, &snapshot, entry.pause_ns);
    return true;
}

static bool decode_span(const void *context, void *operations, size_t job, struct error *err) {
    const struct trim *trim = context;
    return span_operations_load(operations, trim->trace, trim->first_span + job, WANT_EVERYTHING,
                                err);
}

static bool copy_span(void *context, void *memory, size_t job, struct error *err) {
    struct trim *trim = context;
    const struct span_operations *operations = memory;
    size_t span = trim->first_span + job;
    clear_notes(trim);
    for (enum note_group group = 0; group < NOTE_GROUP_COUNT; group++)
        if (!notes_each(trim->trace, group, span, span + 1, queue_note, trim, err))
            return false;
    array_sort(&trim->notes, compare_notes);

    struct interval all = trim->trace->spans.items[span].positions;
    uint64_t position = max_u64(all.from, trim->from.end);
    array_each (ordered, &trim->notes) {
        struct interval before_note = {.from = position, .to = ordered->note.position};
        if (!copy_operations(trim, operations, all.from, before_note, err) ||
            !copy_note(trim, &ordered->note, err))
            return false;
        position = max_u64(position, ordered->note.position);
    }
    struct interval rest = {.from = position, .to = min_u64(all.to, trim->to.end)};
    if (!copy_operations(trim, operations, all.from, rest, err))
        return false;
    return !trim->builder.has_failed || builder_flush(&trim->builder, err);
}

static void free_operations(void *operations) {
    span_operations_free(operations);
}

static bool start(struct trim *trim, struct error *err) {
    size_t end_span = trace_span_before(trim->trace, trim->from.end) + 2;
    for (enum note_group group = 0; group < NOTE_GROUP_COUNT; group++)
        if (!notes_each(trim->trace, group, 0, end_span, inherit_note, trim, err))
            return false;
    return live_blocks_each(trim->trace, trim->from.end, inherit_block, &trim->builder, err) &&
           builder_start(&trim->builder, trim->from.end, trim->from.time_ns, err);
}

// A gap that began inside the part is noted only where it ends, which may be after it.
static void add_unfinished_gaps(struct trim *trim) {
    builder_set_time(&trim->builder, trim->to.time_ns);
    array_each (gap, &trim->trace->gaps)
        if (gap->from_ns <= trim->to.time_ns &&
            (gap->noted_ns > trim->to.time_ns || gap->position > trim->to.end))
            builder_add_note(
                &trim->builder,
                (struct note){
                    .kind = NOTE_GAP,
                    .gap = {.from_ns = gap->from_ns,
                            .duration_ns = min_u64(gap->to_ns, trim->to.time_ns) - gap->from_ns}});
}

bool trim_trace(const struct trace *trace, struct moment from, struct moment to,
                struct output_file *file, struct error *err) {
    if (!moment_check_order(from, to, err))
        return false;
    to.end = max_u64(to.end, from.end);
    CLEANUP(trim_free) struct trim trim = {.trace = trace, .from = from, .to = to};
    // A shallow copy, to hold the part's own ending. The builder adds nothing to it.
    struct catalog copy = trace->catalog, *catalog = &copy;
    builder_init(&trim.builder, catalog, file, (struct builder_options){.tick_ns = trace->tick_ns});

    // The ending is written last, so that a part that is cut short claims none.
    struct property_value ending = catalog->properties[PROPERTY_ENDING];
    if (to.end < trace->positions.to || to.time_ns < trace->end_ns)
        ending = (struct property_value){.number = ENDING_TRIMMED};
    catalog_set_property(catalog, PROPERTY_ENDING, ENDING_UNKNOWN, NULL);
    catalog_set_property(catalog, PROPERTY_END_TIME, 0, NULL);

    trim.first_span = from.end > trace->positions.from ? trace_span_before(trace, from.end - 1) : 0;
    size_t end_span = min_u64(trace_span_before(trace, to.end) + 2, trace->spans.count);
    struct parallel_work work = {.job_count = end_span - trim.first_span,
                                 .context = &trim,
                                 .worker_bytes = sizeof(struct span_operations),
                                 .prepare = decode_span,
                                 .consume = copy_span,
                                 .free_worker = free_operations,
                                 .is_ordered = true};
    if (!start(&trim, err) || !parallel_run(&work, err))
        return false;
    add_unfinished_gaps(&trim);
    if (!builder_flush(&trim.builder, err))
        return false;
    catalog->properties[PROPERTY_ENDING] = ending;
    catalog_set_property(catalog, PROPERTY_END_TIME, to.time_ns, NULL);
    return builder_finish(&trim.builder, err);
}
