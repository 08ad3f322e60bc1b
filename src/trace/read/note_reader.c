#include "trace/read/note_reader.h"

#include "trace/model/note_cells.h"
#include "trace/read/table.h"

// Whether the row makes sense: a kind of its chunk's group, a place in its span, and known ids.
static bool is_sound(const struct trace *trace, const struct table *table, size_t row) {
    const struct catalog *catalog = &trace->catalog;
    const struct span *span = &trace->spans.items[table->chunk.span];
    uint64_t group = table_value(table, row, NOTE_COLUMN_KIND) / NOTE_KINDS_PER_GROUP;
    return group == (uint64_t)(table->chunk.type - CHUNK_NOTES) &&
           table_value(table, row, NOTE_COLUMN_POSITION) <= span->positions.to &&
           table_value(table, row, NOTE_COLUMN_TIME) <= span->last_ns / trace->tick_ns &&
           table_value(table, row, NOTE_COLUMN_THREAD) < catalog->threads.count &&
           table_value(table, row, NOTE_COLUMN_STACK) < catalog->stacks.count &&
           table_value(table, row, NOTE_COLUMN_HEAP) < catalog->heaps.count &&
           table_value(table, row, NOTE_COLUMN_MODULE) < catalog->modules.count;
}

static struct note note_of_row(const struct trace *trace, const struct table *table, size_t row) {
    const struct span *span = &trace->spans.items[table->chunk.span];
    struct note note = {
        .kind = (enum note_kind)table_value(table, row, NOTE_COLUMN_KIND),
        .span = table->chunk.span,
        // A note that a trimmed trace inherits is older than the trace.
        .position = max_u64(table_value(table, row, NOTE_COLUMN_POSITION), span->positions.from),
        .time_ns = table_value(table, row, NOTE_COLUMN_TIME) * trace->tick_ns,
        .thread = {(uint32_t)table_value(table, row, NOTE_COLUMN_THREAD)},
        .stack = {(uint32_t)table_value(table, row, NOTE_COLUMN_STACK)}};
    struct note_cells cells = {.heap = {(uint32_t)table_value(table, row, NOTE_COLUMN_HEAP)},
                               .module = {(uint32_t)table_value(table, row, NOTE_COLUMN_MODULE)},
                               .address = table_value(table, row, NOTE_COLUMN_ADDRESS),
                               .size = table_value(table, row, NOTE_COLUMN_SIZE),
                               .value = table_value(table, row, NOTE_COLUMN_VALUE),
                               .text = table_text(table, row, NOTE_COLUMN_TEXT)};
    note_from_cells(&note, cells);
    return note;
}

bool notes_each(const struct trace *trace, enum note_group group, size_t from, size_t to,
                note_visitor *visit, void *context, struct error *err) {
    CLEANUP(table_free) struct table table = {0};
    struct chunk_slice chunks = trace_chunks(trace, (enum chunk_type)(CHUNK_NOTES + group), from,
                                             (size_t)min_u64(to, trace->spans.count));
    array_each (chunk, &chunks) {
        if (!table_load_all(&table, trace->source, chunk, NOTE_COLUMNS, err))
            return false;
        for (size_t row = 0; row < chunk->rows; row++) {
            if (!is_sound(trace, &table, row))
                return chunk_damaged(chunk, err);
            struct note note = note_of_row(trace, &table, row);
            if (!visit(context, &note, err))
                return false;
        }
    }
    return true;
}
