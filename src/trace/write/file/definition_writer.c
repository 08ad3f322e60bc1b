#include "trace/write/file/definition_writer.h"

static const struct {
    enum chunk_type type;
    size_t column_count;
} TABLES[DEFINITION_KINDS] = {
    [DEFINE_MODULE] = {.type = CHUNK_MODULES, .column_count = MODULE_COLUMNS},
    [DEFINE_FRAME] = {.type = CHUNK_FRAMES, .column_count = FRAME_COLUMNS},
    [DEFINE_STACK] = {.type = CHUNK_STACKS, .column_count = STACK_COLUMNS},
    [DEFINE_HEAP] = {.type = CHUNK_HEAPS, .column_count = HEAP_COLUMNS},
    [DEFINE_SITE] = {.type = CHUNK_SITES, .column_count = SITE_COLUMNS},
    [DEFINE_THREAD] = {.type = CHUNK_THREADS, .column_count = THREAD_COLUMNS},
    [DEFINE_SCOPE] = {.type = CHUNK_SCOPES, .column_count = SCOPE_COLUMNS},
};

void definition_writer_free(struct definition_writer *writer) {
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++) {
        array_free(&writer->ids[kind].in_file);
        array_free(&writer->ids[kind].unwritten);
    }
    array_free(&writer->unwritten_symbols);
    array_free(&writer->ancestors);
}

static uint32_t parent_of(const struct catalog *catalog, enum definition_kind kind, uint32_t id) {
    switch (kind) {
    case DEFINE_STACK:
        return catalog->stacks.items[id].parent.value;
    case DEFINE_SCOPE:
        return catalog->scopes.items[id].parent.value;
    case DEFINE_HEAP:
        return catalog->heaps.items[id].parent.value;
    default:
        return 0;
    }
}

// NOLINTBEGIN(misc-no-recursion): each call goes to an earlier kind, so it ends within four.
static void define_one(struct definition_writer *writer, enum definition_kind kind, uint32_t id) {
    const struct catalog *catalog = writer->catalog;
    if (kind == DEFINE_FRAME) {
        definition_writer_id(writer, DEFINE_MODULE, catalog->frames.items[id].module.value);
        if (catalog->frames.items[id].symbol_count || catalog->frames.items[id].offset_in_function)
            array_push(&writer->unwritten_symbols, id);
    } else if (kind == DEFINE_STACK) {
        definition_writer_id(writer, DEFINE_FRAME, catalog->stacks.items[id].frame.value);
    } else if (kind == DEFINE_SITE) {
        definition_writer_id(writer, DEFINE_HEAP, catalog->sites.items[id].heap.value);
        definition_writer_id(writer, DEFINE_STACK, catalog->sites.items[id].stack.value);
    }
    struct definition_ids *ids = &writer->ids[kind];
    array_extend(&ids->in_file, id + (size_t)1);
    ids->in_file.items[id] = ++ids->last;
    array_push(&ids->unwritten, id);
}

uint32_t definition_writer_define(struct definition_writer *writer, enum definition_kind kind,
                                  uint32_t id) {
    // Parents come first. A chain can be too long for recursion, so it goes on a stack of our own.
    size_t outer_count = writer->ancestors.count;
    for (uint32_t next = id; next && !definition_writer_known_id(writer, kind, next);
         next = parent_of(writer->catalog, kind, next))
        array_push(&writer->ancestors, next);
    while (writer->ancestors.count > outer_count)
        define_one(writer, kind, writer->ancestors.items[--writer->ancestors.count]);
    return definition_writer_known_id(writer, kind, id);
}
// NOLINTEND(misc-no-recursion)

void definition_writer_keep_ids(struct definition_writer *writer, enum definition_kind kind) {
    const struct catalog *catalog = writer->catalog;
    const size_t counts[DEFINITION_KINDS] = {
        [DEFINE_MODULE] = catalog->modules.count, [DEFINE_FRAME] = catalog->frames.count,
        [DEFINE_STACK] = catalog->stacks.count,   [DEFINE_HEAP] = catalog->heaps.count,
        [DEFINE_SITE] = catalog->sites.count,     [DEFINE_THREAD] = catalog->threads.count,
        [DEFINE_SCOPE] = catalog->scopes.count};
    for (uint32_t id = 1; id < counts[kind]; id++)
        definition_writer_id(writer, kind, id);
}

void definition_writer_frame_resolved(struct definition_writer *writer, struct frame_id frame) {
    if (definition_writer_known_id(writer, DEFINE_FRAME, frame.value))
        array_push(&writer->unwritten_symbols, frame.value);
}

void definition_writer_thread_renamed(struct definition_writer *writer, struct thread_id thread) {
    u32_array *unwritten = &writer->ids[DEFINE_THREAD].unwritten;
    if (definition_writer_known_id(writer, DEFINE_THREAD, thread.value) &&
        (unwritten->count == 0 || *array_last(unwritten) != thread.value))
        array_push(unwritten, thread.value);
}

void definition_writer_forget_thread(struct definition_writer *writer, struct thread_id thread) {
    if (definition_writer_known_id(writer, DEFINE_THREAD, thread.value))
        writer->ids[DEFINE_THREAD].in_file.items[thread.value] = 0;
}

struct row_context {
    const struct definition_writer *writer;
    struct table_writer *table;
    uint64_t previous; // For a column stored as steps.
};

static uint64_t text(const struct row_context *context, struct text_id id) {
    return table_writer_text(context->table, catalog_text(context->writer->catalog, id));
}

static uint64_t step(struct row_context *context, uint64_t value) {
    uint64_t previous = context->table->rows ? context->previous : 0;
    context->previous = value;
    return zigzag_encode(value - previous);
}

static void add_definition(struct row_context *context, enum definition_kind kind, uint32_t id) {
    const struct definition_writer *writer = context->writer;
    const struct catalog *catalog = writer->catalog;
    uint32_t own_id = definition_writer_known_id(writer, kind, id);
    uint32_t parent = definition_writer_known_id(writer, kind, parent_of(catalog, kind, id));
    uint64_t row[TABLE_WRITER_COLUMNS] = {0};
    switch (kind) {
    case DEFINE_MODULE:
        row[MODULE_PATH] = text(context, catalog->modules.items[id].path);
        row[MODULE_BUILD_ID] = text(context, catalog->modules.items[id].build_id);
        row[MODULE_KIND] = catalog->modules.items[id].kind;
        row[MODULE_LANGUAGE] = text(context, catalog->modules.items[id].language);
        break;
    case DEFINE_FRAME:
        row[FRAME_MODULE] = definition_writer_known_id(writer, DEFINE_MODULE,
                                                       catalog->frames.items[id].module.value);
        row[FRAME_OFFSET] = catalog->frames.items[id].offset;
        break;
    case DEFINE_STACK:
        row[STACK_PARENT_DISTANCE] = own_id - parent;
        row[STACK_FRAME] =
            definition_writer_known_id(writer, DEFINE_FRAME, catalog->stacks.items[id].frame.value);
        break;
    case DEFINE_HEAP:
        row[HEAP_NAME] = text(context, catalog->heaps.items[id].name);
        row[HEAP_PARENT] = parent;
        row[HEAP_FLAGS] = catalog->heaps.items[id].flags;

        break;
    case DEFINE_SITE:
        row[SITE_HEAP] =
            definition_writer_known_id(writer, DEFINE_HEAP, catalog->sites.items[id].heap.value);
        row[SITE_STACK_STEP] =
            step(context, definition_writer_known_id(writer, DEFINE_STACK,
                                                     catalog->sites.items[id].stack.value));
        row[SITE_FORM] = catalog->sites.items[id].details.form;
        row[SITE_ALIGNMENT] = catalog->sites.items[id].details.alignment_shift;
        break;
    case DEFINE_THREAD:
        row[THREAD_ID] = own_id;
        row[THREAD_TID] = catalog->threads.items[id].tid;
        row[THREAD_NAME] = table_writer_text(context->table, catalog->threads.items[id].name);

        break;
    default:
        row[SCOPE_PARENT_DISTANCE] = own_id - parent;
        row[SCOPE_KIND] = text(context, catalog->scopes.items[id].kind);
        row[SCOPE_TEXT] = text(context, catalog->scopes.items[id].text);

        break;
    }
    table_writer_add(context->table, row, TABLES[kind].column_count);
}

static void put_symbols(struct definition_writer *writer, struct chunk_writer *file) {
    struct row_context context = {.writer = writer, .table = &file->table, .previous = 0};
    array_each (id, &writer->unwritten_symbols) {
        const struct frame *frame = &writer->catalog->frames.items[*id];
        chunk_writer_make_room(file, CHUNK_SYMBOLS, (size_t)max_u64(frame->symbol_count, 1));
        if (!frame->symbol_count && frame->offset_in_function) {
            uint64_t row[SYMBOL_COLUMNS] = {[SYMBOL_OFFSET_IN_FUNCTION] =
                                                frame->offset_in_function};
            row[SYMBOL_FRAME_STEP] =
                step(&context, definition_writer_known_id(writer, DEFINE_FRAME, *id));
            table_writer_add(&file->table, row, SYMBOL_COLUMNS);
        }
        for (uint32_t level = 0; level < frame->symbol_count; level++) {
            struct symbol symbol = writer->catalog->symbols.items[frame->first_symbol + level];
            uint64_t row[SYMBOL_COLUMNS] = {[SYMBOL_LEVEL] = level, [SYMBOL_LINE] = symbol.line};
            row[SYMBOL_FRAME_STEP] =
                step(&context, definition_writer_known_id(writer, DEFINE_FRAME, *id));
            row[SYMBOL_FUNCTION] = text(&context, symbol.function);
            row[SYMBOL_FILE] = text(&context, symbol.file);
            table_writer_add(&file->table, row, SYMBOL_COLUMNS);
        }
    }
    writer->unwritten_symbols.count = 0;
    chunk_writer_put(file, CHUNK_SYMBOLS);
}

static void put_properties(struct definition_writer *writer, struct chunk_writer *file) {
    struct row_context context = {.writer = writer, .table = &file->table, .previous = 0};
    for (size_t key = 0; key < PROPERTY_COUNT; key++) {
        struct property_value value = writer->catalog->properties[key];
        struct property_value *written = &writer->written_properties[key];
        if (value.number == written->number && id_equal(value.text, written->text))
            continue;
        *written = value;
        uint64_t row[PROPERTY_COLUMNS] = {[PROPERTY_KEY] = key,
                                          [PROPERTY_NUMBER] = value.number,
                                          [PROPERTY_TEXT] = text(&context, value.text)};
        table_writer_add(&file->table, row, PROPERTY_COLUMNS);
    }
    chunk_writer_put(file, CHUNK_PROPERTIES);
}

void definition_writer_put(struct definition_writer *writer, struct chunk_writer *file) {
    put_properties(writer, file);
    for (enum definition_kind kind = 0; kind < DEFINITION_KINDS; kind++) {
        enum chunk_type type = TABLES[kind].type;
        struct row_context context = {.writer = writer, .table = &file->table, .previous = 0};
        array_each (id, &writer->ids[kind].unwritten) {
            chunk_writer_make_room(file, type, 1);
            add_definition(&context, kind, *id);
        }
        writer->ids[kind].unwritten.count = 0;
        chunk_writer_put(file, type);
    }
    put_symbols(writer, file);
}
