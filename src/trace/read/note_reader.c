#include "trace/read/note_reader.h"

#include "trace/read/table.h"

static bool read_id(const struct table *table, size_t row, size_t column, size_t count,
                    uint32_t *id) {
    *id = (uint32_t)table_value(table, row, column);
    return table_value(table, row, column) < count;
}

static bool read_note(const struct trace *trace, const struct table *table, size_t row,
                      struct note *note) {
    const struct catalog *catalog = &trace->catalog;
    const struct span *span = &trace->spans.items[table->chunk.span];
    uint64_t kind = table_value(table, row, NOTE_COLUMN_KIND);
    uint64_t tick = table_value(table, row, NOTE_COLUMN_TIME);
    *note = (struct note){.kind = (enum note_kind)(kind & 0xff),
                          .position = table_value(table, row, NOTE_COLUMN_POSITION),
                          .time_ns = tick * trace->tick_ns,
                          .address = table_value(table, row, NOTE_COLUMN_ADDRESS),
                          .size = table_value(table, row, NOTE_COLUMN_SIZE),
                          .value = table_value(table, row, NOTE_COLUMN_VALUE),
                          .text = table_text(table, row, NOTE_COLUMN_TEXT),
                          .span = table->chunk.span};
    // A note that a trimmed trace inherits is older than the trace.
    note->position = max_u64(note->position, span->positions.from);
    return kind / 32 == (uint64_t)(table->chunk.type - CHUNK_NOTES) &&
           note->position <= span->positions.to && tick <= span->last_ns / trace->tick_ns &&
           read_id(table, row, NOTE_COLUMN_THREAD, catalog->threads.count, &note->thread) &&
           read_id(table, row, NOTE_COLUMN_STACK, catalog->stacks.count, &note->stack) &&
           read_id(table, row, NOTE_COLUMN_HEAP, catalog->heaps.count, &note->heap) &&
           read_id(table, row, NOTE_COLUMN_MODULE, catalog->modules.count, &note->module);
}

bool notes_each(const struct trace *trace, enum note_group group, size_t from, size_t to,
                note_visitor *visit, void *context, struct error *err) {
    CLEANUP(table_free) struct table table = {0};
    struct chunk_slice chunks = trace_chunks(trace, (enum chunk_type)(CHUNK_NOTES + group), from,
                                             min_u64(to, trace->spans.count));
    array_each (chunk, &chunks) {
        if (!table_load_all(&table, trace->fd, chunk, NOTE_COLUMNS, err))
            return false;
        for (size_t row = 0; row < chunk->rows; row++) {
            struct note note;
            if (!read_note(trace, &table, row, &note))
                return chunk_damaged(chunk, err);
            if (!visit(context, &note, err))
                return false;
        }
    }
    return true;
}
