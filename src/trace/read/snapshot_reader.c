#include "trace/read/snapshot_reader.h"

#include "trace/read/table.h"

// These return whether the table makes sense.
typedef bool table_reader(struct snapshot *, const struct catalog *, const struct table *);

static bool read_blocks(struct snapshot *snapshot, const struct catalog *catalog,
                        const struct table *table) {
    uint64_t birth = 0, last_text_number = 0;
    uint32_t function = 0;
    for (size_t row = 0; row < table->chunk.rows; row++) {
        uint64_t vtable = table_value(table, row, HELD_VTABLE);
        birth += zigzag_decode(table_value(table, row, HELD_BIRTH_STEP));
        if (vtable >= catalog->frames.count)
            return false;
        uint64_t text_number = table_value(table, row, HELD_FUNCTION);
        if (text_number != last_text_number)
            function = strings_add(&snapshot->texts, table_text(table, row, HELD_FUNCTION));
        last_text_number = text_number;
        array_push(&snapshot->blocks, (struct snapshot_block){.birth = birth,
                                                              .vtable = {(uint32_t)vtable},
                                                              .function = function});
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
            (struct snapshot_root){.kind = (enum root_kind)min_u64(
                                       table_value(table, row, ROOT_COLUMN_KIND), ROOT_KIND_COUNT),
                                   .frame = {(uint32_t)frame},
                                   .stack = {(uint32_t)stack},
                                   .thread_name = strings_add(&snapshot->texts, name),
                                   .tid = table_value(table, row, ROOT_COLUMN_TID),
                                   .address = table_value(table, row, ROOT_COLUMN_ADDRESS)});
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
                   (struct snapshot_edge){.source = (uint32_t)source,
                                          .target = (uint32_t)target,
                                          .offset = table_value(table, row, EDGE_OFFSET) - 1});
    }
    return snapshot->edges.count <= SNAPSHOT_MOST_EDGES;
}

bool snapshot_read(struct snapshot *snapshot, const struct trace *trace,
                   const struct snapshot_entry *entry, struct error *err) {
    static const struct {
        enum chunk_type type;
        size_t columns;
        table_reader *read;
    } parts[] = {{.type = CHUNK_SNAPSHOT_BLOCKS, .columns = HELD_COLUMNS, .read = read_blocks},
                 {.type = CHUNK_SNAPSHOT_ROOTS, .columns = ROOT_COLUMNS, .read = read_roots},
                 {.type = CHUNK_SNAPSHOT_EDGES, .columns = EDGE_COLUMNS, .read = read_edges}};
    CLEANUP(table_free) struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        array_each (chunk, &trace->chunks.by_type[parts[i].type]) {
            if (chunk->span != entry->span)
                continue;
            if (!table_load_all(&table, trace->source, chunk, parts[i].columns, err))
                return false;
            if (!parts[i].read(snapshot, &trace->catalog, &table))
                return chunk_damaged(chunk, err);
        }
    }
    return (snapshot->blocks.count == entry->blocks && snapshot->edges.count == entry->edges) ||
           error_damaged(err, "a part of a snapshot in %s is missing", trace->path);
}
