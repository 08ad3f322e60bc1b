#include "trace/read/snapshot_reader.h"

#include "trace/read/table.h"

// These return whether the table makes sense.
typedef bool table_reader(struct snapshot *, const struct catalog *, const struct table *);

static bool read_labels(struct snapshot *snapshot, const struct catalog *catalog,
                        const struct table *table) {
    (void)catalog;
    for (size_t row = 0; row < table->chunk.rows; row++) {
        uint64_t holding = table_value(table, row, LABEL_COLUMN_HOLDING);
        struct snapshot_label label = {
            .holding = holding < HOLDING_COUNT ? (enum holding)holding : HOLDS_BY_POINTER,
            .first_offset = table_value(table, row, LABEL_COLUMN_FIRST_OFFSET),
            .stride = table_value(table, row, LABEL_COLUMN_STRIDE)};
        label.path = strings_add(&snapshot->texts, table_text(table, row, LABEL_COLUMN_PATH));
        label.type = strings_add(&snapshot->texts, table_text(table, row, LABEL_COLUMN_TYPE));
        array_push(&snapshot->labels, label);
    }
    return snapshot->labels.count < INT32_MAX;
}

static bool read_blocks(struct snapshot *snapshot, const struct catalog *catalog,
                        const struct table *table) {
    uint64_t birth = 0, last_text_number = 0;
    uint32_t function = 0;
    for (size_t row = 0; row < table->chunk.rows; row++) {
        uint64_t vtable = table_value(table, row, HELD_VTABLE);
        birth += zigzag_decode(table_value(table, row, HELD_BIRTH_STEP));
        uint64_t label = table_value(table, row, HELD_LABEL);
        if (vtable >= catalog->frames.count || label > snapshot->labels.count)
            return false;
        uint64_t text_number = table_value(table, row, HELD_FUNCTION);
        if (text_number != last_text_number)
            function = strings_add(&snapshot->texts, table_text(table, row, HELD_FUNCTION));
        last_text_number = text_number;
        array_push(&snapshot->blocks, (struct snapshot_block){.birth = birth,
                                                              .label = (uint32_t)label,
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
        uint64_t label = table_value(table, row, EDGE_LABEL);
        if (label > snapshot->labels.count ||
            source >= snapshot->blocks.count + snapshot->roots.count ||
            target >= snapshot->blocks.count)
            return false;
        array_push(&snapshot->edges,
                   (struct snapshot_edge){.source = (uint32_t)source,
                                          .target = (uint32_t)target,
                                          .label = (uint32_t)label,
                                          .offset = table_value(table, row, EDGE_OFFSET) - 1});
    }
    return snapshot->edges.count <= SNAPSHOT_MOST_EDGES;
}

static bool read_parts(struct snapshot *snapshot, const struct trace *trace,
                       const struct snapshot_entry *entry, bool wants_edges, struct error *err) {
    static const struct {
        enum chunk_type type;
        size_t columns;
        table_reader *read;
        bool is_for_edges;
    } parts[] = {
        {.type = CHUNK_SNAPSHOT_LABELS, .columns = SNAPSHOT_LABEL_COLUMNS, .read = read_labels},
        {.type = CHUNK_SNAPSHOT_BLOCKS, .columns = HELD_COLUMNS, .read = read_blocks},
        {.type = CHUNK_SNAPSHOT_ROOTS,
         .columns = ROOT_COLUMNS,
         .read = read_roots,
         .is_for_edges = true},
        {.type = CHUNK_SNAPSHOT_EDGES,
         .columns = EDGE_COLUMNS,
         .read = read_edges,
         .is_for_edges = true}};
    CLEANUP(table_free) struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        array_each (chunk, &trace->chunks.by_type[parts[i].type]) {
            if (chunk->span != entry->span || (parts[i].is_for_edges && !wants_edges))
                continue;
            if (!table_load_all(&table, trace->source, chunk, parts[i].columns, err))
                return false;
            if (!parts[i].read(snapshot, &trace->catalog, &table))
                return chunk_damaged(chunk, err);
        }
    }
    return (snapshot->blocks.count == entry->blocks &&
            (!wants_edges || snapshot->edges.count == entry->edges)) ||
           error_damaged(err, "a part of a snapshot in %s is missing", trace->path);
}

bool snapshot_read(struct snapshot *snapshot, const struct trace *trace,
                   const struct snapshot_entry *entry, struct error *err) {
    return read_parts(snapshot, trace, entry, true, err);
}

bool snapshot_read_blocks(struct snapshot *snapshot, const struct trace *trace,
                          const struct snapshot_entry *entry, struct error *err) {
    return read_parts(snapshot, trace, entry, false, err);
}
