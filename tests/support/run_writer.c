#include "support/run_writer.h"

#include "base/os/clock.h"
#include "support/testing.h"
#include "trace/write/builder_operations.h"

#include <unistd.h>

static void resolve(struct run_writer *writer, uint32_t id) {
    const struct cast_frame *frame = &writer->run->code.frames[id];
    struct catalog *catalog = &writer->catalog;
    for (size_t level = 0; level < frame->symbol_count; level++) {
        struct cast_symbol symbol = frame->symbols[level];
        struct text_id function = catalog_add_text(catalog, cast_functions[symbol.function].name);
        catalog_add_symbol(
            &writer->catalog, writer->frames[id], level,
            (struct symbol){function, catalog_add_text(catalog, symbol.file), symbol.line});
    }
}

static void define_cast(struct run_writer *writer) {
    struct catalog *catalog = &writer->catalog;
    const struct cast_code *code = &writer->run->code;
    struct module_id modules[CAST_MODULES] = {0};
    for (uint32_t id = 1; id < CAST_MODULES; id++)
        modules[id] = catalog_add_module(catalog, cast_modules[id].path, "");
    for (uint32_t id = 1; id < CAST_HEAPS; id++)
        writer->heaps[id] =
            catalog_add_heap(catalog, cast_heaps[id].name, writer->heaps[cast_heaps[id].parent],
                             cast_heaps[id].flags);
    for (uint32_t id = 1; id < CAST_FRAMES; id++) {
        const struct cast_frame *frame = &code->frames[id];
        writer->frames[id] = catalog_intern_frame(catalog, modules[frame->module], frame->offset);
        if (!frame->is_resolved_late)
            resolve(writer, id);
    }
    for (uint32_t id = 1; id < CAST_STACKS; id++)
        writer->stacks[id] = catalog_intern_stack(catalog, writer->stacks[code->stacks[id].parent],
                                                  writer->frames[code->stacks[id].frame]);
    for (uint32_t id = 1; id < CAST_SCOPES; id++) {
        struct scope scope = {writer->scopes[cast_scopes[id].parent]};
        scope.kind = catalog_add_text(catalog, cast_scopes[id].kind);
        scope.text = catalog_add_text(catalog, cast_scopes[id].text);
        writer->scopes[id] = catalog_intern_scope(catalog, scope);
    }
}

void run_writer_begin(struct run_writer *writer, const struct run *run, const char *path,
                      uint64_t keep_bytes) {
    *writer = (struct run_writer){.run = run, .tracker = {.builder = &writer->builder}};
    catalog_init(&writer->catalog);
    define_cast(writer);
    catalog_set_property(&writer->catalog, PROPERTY_STARTED, RUN_STARTED_SECONDS * NS_PER_SECOND,
                         NULL);
    array_extend(&writer->threads, run->thread_names.count);
    struct error err;
    unlink(path); // A test that failed may still hold its lock.
    EXPECT_OK(output_file_open(&writer->file, path, &err), err);
    builder_init(&writer->builder, &writer->catalog, &writer->file,
                 (struct builder_options){.tick_ns = run->tick_ns,
                                          .span_operations = run->span_operations,
                                          .keep_bytes = keep_bytes});
    EXPECT_OK(builder_start(&writer->builder, 0, 0, &err), err);
}

static void release(struct builder *builder, struct origin origin, struct heap_id heap,
                    uint64_t address) {
    struct live_cursor cursor = live_table_find(&builder->live, heap, address);
    EXPECT(cursor.block);
    builder_add_death(
        builder, &cursor,
        &(struct death){.stack = origin.stack, .thread = origin.thread, .cause = DEATH_BY_HEAP});
}

void run_writer_play(struct run_writer *writer, const struct logged_call *call) {
    struct builder *builder = &writer->builder;
    struct tracker *tracker = &writer->tracker;
    struct origin origin = {.thread = writer->threads.items[call->thread],
                            .stack = writer->stacks[call->stack],
                            .scope = writer->scopes[call->scope]};
    struct heap_id heap = writer->heaps[call->heap];
    struct error err;
    builder_set_time(builder, call->time_ns);
    switch (call->kind) {
    case LOGGED_ALLOCATE:
        tracker_allocate(tracker, origin, heap, call->address, call->size);
        break;
    case LOGGED_FREE:
        tracker_free_block(tracker, origin, heap, call->address);
        break;
    case LOGGED_REALLOC_BEGIN:
        tracker_reallocate_begin(tracker, origin, heap, call->old_address);
        break;
    case LOGGED_REALLOC:
        tracker_reallocate(tracker, origin, heap, call->old_address, call->address, call->size);
        break;
    case LOGGED_RELEASE:
        release(builder, origin, heap, call->address);
        break;
    case LOGGED_THREAD_START:
        writer->threads.items[call->thread] =
            tracker_add_thread(tracker, RUN_FIRST_TID + (uint64_t)call->thread);
        break;
    case LOGGED_THREAD_NAME:
        builder_rename_thread(builder, origin.thread, call->text);
        break;
    case LOGGED_THREAD_END:
        builder_end_thread(builder, origin.thread);
        break;
    case LOGGED_MARK:
        builder_add_note(
            builder,
            (struct note){.kind = NOTE_MARK, .thread = origin.thread, .mark.name = call->text});
        break;
    case LOGGED_GAME_FRAME:
        builder_add_note(builder, (struct note){.kind = NOTE_GAME_FRAME,
                                                .game_frame.number = ++writer->frame_number});
        break;
    case LOGGED_GAP:
        // Each has its own length, or the reader would take it for more of the last one.
        tracker_lose_events(tracker);
        builder_add_note(builder, (struct note){.kind = NOTE_GAP,
                                                .gap = {.from_ns = builder->span.now_ns,
                                                        .duration_ns = ++writer->gap_number,
                                                        .lost_events = call->size}});
        break;
    case LOGGED_FLUSH:
        EXPECT_OK(builder_flush(builder, &err), err);
        break;
    }
}

void run_writer_finish(struct run_writer *writer) {
    struct error err;
    EXPECT_OK(builder_flush(&writer->builder, &err), err);
    for (uint32_t id = 1; id < CAST_FRAMES; id++) {
        if (!writer->run->code.frames[id].is_resolved_late)
            continue;
        resolve(writer, id);
        builder_frame_resolved(&writer->builder, writer->frames[id]);
    }
    catalog_set_property(&writer->catalog, PROPERTY_END_TIME, writer->run->end_ns, NULL);
    catalog_set_property(&writer->catalog, PROPERTY_ENDING, ENDING_EXIT, NULL);
    EXPECT_OK(builder_finish(&writer->builder, &err), err);
    tracker_free(&writer->tracker);
    builder_free(&writer->builder);
    output_file_cleanup(&writer->file);
    catalog_free(&writer->catalog);
    array_free(&writer->threads);
}

void run_write(const struct run *run, const char *path) {
    struct run_writer writer;
    run_writer_begin(&writer, run, path, 0);
    array_each (call, &run->calls)
        run_writer_play(&writer, call);
    run_writer_finish(&writer);
}
