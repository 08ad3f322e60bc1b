#include "trace/write/trim/splice.h"

#include "trace/read/block_rows.h"
#include "trace/write/file/definition_writer.h"
#include "trace/write/trim/used_catalog.h"

#include <string.h>

// A block from before the part that its span's tables call temporary.
struct old_temporary {
    struct site_id site;
    struct amount weight;
};

struct splice {
    uint64_t first_position;
    struct chunk_writer file;
    struct definition_writer definitions;

    struct span_run run;
    u64_array span_rows; // Of the run's whole trace, row by row.

    struct block_rows deaths;
    ARRAY(struct old_temporary) old_temporaries; // Of the span being copied.
    struct table table;
    byte_array chunk_bytes;
};

static void splice_free(struct splice *splice) {
    chunk_writer_free(&splice->file);
    definition_writer_free(&splice->definitions);
    array_free(&splice->span_rows);
    block_rows_free(&splice->deaths);
    array_free(&splice->old_temporaries);
    table_free(&splice->table);
    array_free(&splice->chunk_bytes);
}

static bool load(struct splice *splice, const struct chunk *chunk, size_t column_count,
                 struct error *err) {
    return table_load_all(&splice->table, splice->run.trace->source, chunk, column_count, err);
}

static void get_row(const struct table *table, size_t row, uint64_t *cells, size_t column_count) {
    for (size_t column = 0; column < column_count; column++)
        cells[column] = table_value(table, row, column);
}

static bool read_span_rows(struct splice *splice, struct error *err) {
    splice->span_rows.count = 0;
    array_each (chunk, &splice->run.trace->chunks.by_type[CHUNK_SPANS]) {
        if (!load(splice, chunk, SPAN_COLUMNS, err))
            return false;
        for (size_t row = 0; row < chunk->rows; row++)
            for (size_t column = 0; column < SPAN_COLUMNS; column++)
                array_push(&splice->span_rows, table_value(&splice->table, row, column));
    }
    return true;
}

static bool rewrite_notes(struct splice *splice, const struct chunk *chunk, struct error *err) {
    if (!load(splice, chunk, NOTE_COLUMNS, err))
        return false;
    struct table_writer *out = &splice->file.table;
    for (size_t row = 0; row < chunk->rows; row++) {
        uint64_t cells[NOTE_COLUMNS];
        get_row(&splice->table, row, cells, NOTE_COLUMNS);
        if (cells[NOTE_COLUMN_HEAP] >= splice->run.trace->catalog.heaps.count)
            return chunk_damaged(chunk, err);
        chunk_writer_make_room(&splice->file, chunk->type, 1);
        cells[NOTE_COLUMN_HEAP] = file_id_of_heap(
            &splice->definitions, (struct heap_id){(uint32_t)cells[NOTE_COLUMN_HEAP]});
        cells[NOTE_COLUMN_TEXT] =
            table_writer_text(out, table_text(&splice->table, row, NOTE_COLUMN_TEXT));
        table_writer_add(out, cells, NOTE_COLUMNS);
    }
    chunk_writer_put(&splice->file, chunk->type);
    return true;
}

// Rows are in order of birth, so those from before the part come first.
static size_t count_older_deaths(const struct splice *splice) {
    size_t count = 0;
    while (count < splice->deaths.count &&
           block_rows_column(&splice->deaths, BLOCK_BIRTH)[count] < splice->first_position)
        count++;
    return count;
}

static bool find_old_temporaries(struct splice *splice, size_t span, struct error *err) {
    const struct trace *trace = splice->run.trace;
    struct block_rows *deaths = &splice->deaths;
    struct chunk_slice chunks = trace_chunks(trace, CHUNK_DEATHS, span, span + 1);
    splice->old_temporaries.count = 0;
    if (!chunks.count || trace->spans.items[span].oldest_birth >= splice->first_position)
        return true;
    if (!block_rows_load(deaths, trace, chunks.items, err) ||
        !block_rows_decode(deaths, WANT_BIRTH | WANT_FLAGS, err))
        return false;
    for (size_t row = 0, count = count_older_deaths(splice); row < count; row++) {
        if (!(block_rows_column(deaths, BLOCK_FLAGS)[row] & BLOCK_IS_TEMPORARY))
            continue;
        if (!block_rows_decode(deaths, WANT_SITE | WANT_SIZE, err))
            return false;
        array_push(&splice->old_temporaries,
                   (struct old_temporary){.site = block_rows_site(deaths, row),
                                          .weight = block_rows_weight(deaths, row)});
    }
    return true;
}

static bool rewrite_deaths(struct splice *splice, const struct chunk *chunk, struct error *err) {
    if (!load(splice, chunk, BLOCK_COLUMNS, err))
        return false;
    for (size_t row = 0, older = count_older_deaths(splice); row < chunk->rows; row++) {
        uint64_t cells[BLOCK_COLUMNS];
        get_row(&splice->table, row, cells, BLOCK_COLUMNS);
        if (row < older)
            cells[BLOCK_FLAGS] &= ~(uint64_t)BLOCK_IS_TEMPORARY;
        table_writer_add(&splice->file.table, cells, BLOCK_COLUMNS);
    }
    chunk_writer_put(&splice->file, CHUNK_DEATHS);
    return true;
}

static int compare_sites(const void *left, const void *right) {
    const struct old_temporary *a = left, *b = right;
    return compare_u64(a->site.value, b->site.value);
}

static bool rewrite_site_changes(struct splice *splice, const struct chunk *chunk,
                                 struct error *err) {
    if (!load(splice, chunk, CHANGE_COLUMNS, err))
        return false;
    array_sort(&splice->old_temporaries, compare_sites);
    const struct old_temporary *next = splice->old_temporaries.items;
    uint64_t site = 0;
    for (size_t row = 0; row < chunk->rows; row++) {
        uint64_t cells[CHANGE_COLUMNS];
        get_row(&splice->table, row, cells, CHANGE_COLUMNS);
        site += cells[CHANGE_SITE];
        for (; next <= array_last(&splice->old_temporaries) && next->site.value == site; next++) {
            cells[CHANGE_TEMPORARY_COUNT] -= next->weight.count;
            cells[CHANGE_TEMPORARY_BYTES] -= next->weight.bytes;
        }
        table_writer_add(&splice->file.table, cells, CHANGE_COLUMNS);
    }
    chunk_writer_put(&splice->file, CHUNK_SITE_CHANGES);
    return true;
}

static bool copy_chunk(struct splice *splice, const struct chunk *chunk, uint32_t span_in_file,
                       struct error *err) {
    if (chunk->type >= CHUNK_NOTES && chunk->type < CHUNK_NOTES + NOTE_GROUP_COUNT)
        return rewrite_notes(splice, chunk, err);
    if (chunk->type == CHUNK_DEATHS && splice->old_temporaries.count)
        return rewrite_deaths(splice, chunk, err);
    if (chunk->type == CHUNK_SITE_CHANGES && splice->old_temporaries.count)
        return rewrite_site_changes(splice, chunk, err);
    if (!chunk_read(splice->run.trace->source, chunk, &splice->chunk_bytes, err))
        return false;
    chunk_writer_put_whole(&splice->file, chunk, span_in_file, &splice->chunk_bytes);
    return true;
}

static bool copy_chunks(struct splice *splice, enum chunk_type type, size_t span,
                        uint32_t span_in_file, struct error *err) {
    struct chunk_slice chunks = trace_chunks(splice->run.trace, type, span, span + 1);
    array_each (chunk, &chunks)
        if (!copy_chunk(splice, chunk, span_in_file, err))
            return false;
    return true;
}

static void copy_levels(struct splice *splice, size_t span) {
    const struct trace *trace = splice->run.trace;
    const struct span *listed = &trace->spans.items[span];
    for (size_t i = 0; i < listed->level_count; i++) {
        const struct span_level *level = &trace->levels.items[listed->first_level + i];
        chunk_writer_add_level(&splice->file, file_id_of_heap(&splice->definitions, level->heap),
                               level->live, level->peak, trace->tick_ns);
    }
}

static bool copy_span(struct splice *splice, size_t span, struct error *err) {
    static const enum chunk_type types[] = {
        CHUNK_NOTES,           CHUNK_FINDINGS,        CHUNK_GAME_FRAMES,    CHUNK_RANGES,
        CHUNK_SNAPSHOT_LABELS, CHUNK_SNAPSHOT_BLOCKS, CHUNK_SNAPSHOT_ROOTS, CHUNK_SNAPSHOT_EDGES,
        CHUNK_TIMES,           CHUNK_LOCAL_BLOCKS,    CHUNK_BIRTHS,         CHUNK_DEATHS,
        CHUNK_SITE_CHANGES,    CHUNK_SITE_TOTALS};
    uint32_t span_in_file = splice->file.span;
    if (!find_old_temporaries(splice, span, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!copy_chunks(splice, types[i], span, span_in_file, err))
            return false;

    uint64_t row[SPAN_COLUMNS];
    memcpy(row, splice->span_rows.items + span * SPAN_COLUMNS, sizeof row);
    uint64_t completed = row[SPAN_COMPLETED_CHECKPOINT]; // 1 + a span, or 0.
    row[SPAN_COMPLETED_CHECKPOINT] = 0;
    if (completed > splice->run.first) {
        uint32_t checkpoint_in_file = span_in_file - (uint32_t)(span - (completed - 1));
        if (!copy_chunks(splice, CHUNK_CHECKPOINT, completed - 1, checkpoint_in_file, err))
            return false;
        row[SPAN_COMPLETED_CHECKPOINT] = checkpoint_in_file + (uint64_t)1;
    }
    copy_levels(splice, span);
    definition_writer_put(&splice->definitions, &splice->file);
    chunk_writer_commit_span(&splice->file, row);
    return true;
}

static bool flush(struct splice *splice, const struct output_file *file, struct error *err) {
    if (chunk_writer_flush(&splice->file, err))
        return true;
    error_add_context(err, "%s", file->path);
    return error_add_hint(err, "make room, or choose another place with -o");
}

static bool copy_run(struct splice *splice, struct span_run run, const struct output_file *file,
                     struct error *err) {
    splice->run = run;
    if (!read_span_rows(splice, err))
        return false;
    for (size_t span = run.first; span < run.end; span++)
        if (!copy_span(splice, span, err) || !flush(splice, file, err))
            return false;
    return true;
}

bool splice_write(const struct trace_part *part, const struct span_run *runs, size_t run_count,
                  struct output_file *file, struct error *err) {
    CLEANUP(used_catalog_free) struct catalog catalog = part->trace->catalog;
    trace_part_begin_properties(&catalog);
    if (!used_catalog_make(&catalog, runs, run_count, err) || !output_file_begin(file, err))
        return false;

    CLEANUP(splice_free)
    struct splice splice = {.first_position = part->from.end, .definitions.catalog = &catalog};
    chunk_writer_init(&splice.file, file->fd, part->trace->tick_ns);
    // No copied chunk names a heap, so the file has only those that it uses.
    for (enum definition_kind kind = 0; kind < DEFINITION_KINDS; kind++)
        if (kind != DEFINE_HEAP)
            definition_writer_keep_ids(&splice.definitions, kind);
    for (size_t i = 0; i < run_count; i++)
        if (!copy_run(&splice, runs[i], file, err))
            return false;
    trace_part_end_properties(part, &catalog);
    definition_writer_put(&splice.definitions, &splice.file);
    chunk_writer_close(&splice.file);
    return flush(&splice, file, err) && output_file_close(file, err);
}
