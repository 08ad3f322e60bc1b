#include "trace/write/file/snapshot_file.h"

#include "trace/read/table.h"

// The number that a step is taken from starts at 0 in each chunk.
static uint64_t step_to(uint64_t *previous, uint64_t value, const struct table_writer *table) {
    uint64_t step = zigzag_encode(value - (table->rows ? *previous : 0));
    *previous = value;
    return step;
}

static void write_blocks(const struct snapshot *snapshot, struct definition_writer *definitions,
                         struct chunk_writer *file) {
    uint64_t birth = 0;
    array_each (block, &snapshot->blocks) {
        chunk_writer_make_room(file, CHUNK_SNAPSHOT_BLOCKS, 1);
        uint64_t row[HELD_COLUMNS] = {[HELD_BIRTH_STEP] =
                                          step_to(&birth, block->birth, &file->table),
                                      [HELD_VTABLE] = file_id_of_frame(definitions, block->vtable)};
        table_writer_add(&file->table, row, HELD_COLUMNS);
    }
    chunk_writer_put(file, CHUNK_SNAPSHOT_BLOCKS);
}

static void write_roots(const struct snapshot *snapshot, struct definition_writer *definitions,
                        struct chunk_writer *file) {
    array_each (root, &snapshot->roots) {
        chunk_writer_make_room(file, CHUNK_SNAPSHOT_ROOTS, 1);
        uint64_t row[ROOT_COLUMNS] = {
            [ROOT_COLUMN_KIND] = root->kind,
            [ROOT_COLUMN_FRAME] = file_id_of_frame(definitions, root->frame),
            [ROOT_COLUMN_STACK] = file_id_of_stack(definitions, root->stack),
            [ROOT_COLUMN_THREAD_NAME] =
                table_writer_text(&file->table, strings_get(&snapshot->texts, root->thread_name)),
            [ROOT_COLUMN_TID] = root->tid,
            [ROOT_COLUMN_ADDRESS] = root->address};
        table_writer_add(&file->table, row, ROOT_COLUMNS);
    }
    chunk_writer_put(file, CHUNK_SNAPSHOT_ROOTS);
}

void snapshot_write(const struct snapshot *snapshot, struct definition_writer *definitions,
                    struct chunk_writer *file) {
    write_blocks(snapshot, definitions, file);
    write_roots(snapshot, definitions, file);
    uint64_t source = 0, target = 0;
    array_each (edge, &snapshot->edges) {
        chunk_writer_make_room(file, CHUNK_SNAPSHOT_EDGES, 1);
        uint64_t row[EDGE_COLUMNS] = {
            [EDGE_SOURCE_STEP] = step_to(&source, edge->source, &file->table),
            [EDGE_TARGET_STEP] = step_to(&target, edge->target, &file->table),
            [EDGE_OFFSET] = edge->offset + 1};
        table_writer_add(&file->table, row, EDGE_COLUMNS);
    }
    chunk_writer_put(file, CHUNK_SNAPSHOT_EDGES);
}

// These return whether the table makes sense.
typedef bool table_reader(struct snapshot *, const struct catalog *, const struct table *);

static bool read_blocks(struct snapshot *snapshot, const struct catalog *catalog,
                        const struct table *table) {
    uint64_t birth = 0;
    for (size_t row = 0; row < table->chunk.rows; row++) {
        uint64_t vtable = table_value(table, row, HELD_VTABLE);
        birth += zigzag_decode(table_value(table, row, HELD_BIRTH_STEP));
        if (vtable >= catalog->frames.count)
            return false;
        array_push(&snapshot->blocks, (struct snapshot_block){birth, {(uint32_t)vtable}});
    }
    return snapshot->blocks.count < INT32_MAX;
}

static bool read_roots(struct snapshot *snapshot, const struct catalog *catalog,
                       const struct table *table) {
    for (size_t row = 0; row < table->chunk.rows; row++) {
        uint64_t frame = table_value(table, row, ROOT_COLUMN_FRAME),
                 stack = table_value(table, row, ROOT_COLUMN_STACK);
        if (frame >= catalog->frames.count || stack >= catalog->stacks.count)
            return false;
        const char *name = table_text(table, row, ROOT_COLUMN_THREAD_NAME);
        array_push(
            &snapshot->roots,
            (struct snapshot_root){
                (enum root_kind)min_u64(table_value(table, row, ROOT_COLUMN_KIND), ROOT_KIND_COUNT),
                {(uint32_t)frame},
                {(uint32_t)stack},
                strings_add(&snapshot->texts, name),
                table_value(table, row, ROOT_COLUMN_TID),
                table_value(table, row, ROOT_COLUMN_ADDRESS)});
    }
    return snapshot->roots.count < INT32_MAX;
}

static bool read_edges(struct snapshot *snapshot, const struct catalog *catalog,
                       const struct table *table) {
    (void)catalog;
    uint64_t source = 0, target = 0;
    for (size_t row = 0; row < table->chunk.rows; row++) {
        source += zigzag_decode(table_value(table, row, EDGE_SOURCE_STEP));
        target += zigzag_decode(table_value(table, row, EDGE_TARGET_STEP));
        if (source >= snapshot->blocks.count + snapshot->roots.count ||
            target >= snapshot->blocks.count)
            return false;
        array_push(&snapshot->edges,
                   (struct snapshot_edge){(uint32_t)source, (uint32_t)target,
                                          table_value(table, row, EDGE_OFFSET) - 1});
    }
    return snapshot->edges.count <= SNAPSHOT_MOST_EDGES;
}

bool snapshot_read(struct snapshot *snapshot, const struct trace *trace,
                   const struct snapshot_entry *entry, struct error *err) {
    static const struct {
        enum chunk_type type;
        size_t columns;
        table_reader *read;
    } parts[] = {{CHUNK_SNAPSHOT_BLOCKS, HELD_COLUMNS, read_blocks},
                 {CHUNK_SNAPSHOT_ROOTS, ROOT_COLUMNS, read_roots},
                 {CHUNK_SNAPSHOT_EDGES, EDGE_COLUMNS, read_edges}};
    CLEANUP(table_free) struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        array_each (chunk, &trace->chunks.by_type[parts[i].type]) {
            if (chunk->span != entry->span)
                continue;
            if (!table_load_all(&table, trace->fd, chunk, parts[i].columns, err))
                return false;
            if (!parts[i].read(snapshot, &trace->catalog, &table))
                return chunk_damaged(chunk, err);
        }
    }
    return (snapshot->blocks.count == entry->blocks && snapshot->edges.count == entry->edges) ||
           error_damaged(err, "a part of a snapshot in %s is missing", trace->path);
}
