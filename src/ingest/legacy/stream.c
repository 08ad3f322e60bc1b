#include "ingest/legacy/stream.h"

#include "base/os/parallel.h"
#include "ingest/legacy/stream_parser.h"

// From this size on, a piece is parsed on one core while the one before is applied on another.
enum { WORTH_A_THREAD_BYTES = 64 << 10 };

struct legacy_stream {
    struct stream_reader reader;
    struct legacy_events events;
    struct legacy_batch ready;
    // The catalog's, by the parser's own ids.
    text_id_array texts;
    stack_id_array stacks;
    legacy_module_array modules;

    // The parsing thread's, on cache lines of their own.
    char padding[128];
    struct stream_parser parser;
    struct legacy_batch parsed;
    struct cursor bytes;
    size_t bytes_taken;
};

static void apply(struct legacy_stream *stream) {
    struct legacy_batch *batch = &stream->ready;
    size_t next_text = 0, next_frame = 0;
    array_each (parsed, &batch->events) {
        struct legacy_event event = *parsed;
        event.scope_text = stream->texts.items[event.scope_text.value];
        event.text = stream->texts.items[event.text.value];
        event.stack = stream->stacks.items[event.stack.value];
        if (event.code == LEGACY_NEW_TEXT) {
            array_push(&stream->texts, catalog_add_text(stream->reader.builder.catalog,
                                                        batch->texts.items[next_text++]));
        } else if (event.code == LEGACY_NEW_STACK) {
            array_push(&stream->stacks,
                       legacy_events_stack(&stream->events, batch->frames.items + next_frame,
                                           (size_t)event.size));
            next_frame += event.size;
        } else if (event.code == LEGACY_MODULE) {
            array_push(&stream->modules, (struct legacy_module){.path = event.text,
                                                                .address = event.address,
                                                                .size = event.size});
        } else if (event.code == LEGACY_MODULES) {
            legacy_events_set_modules(&stream->events, event.ticks, &stream->modules);
            stream->modules.count = 0;
        } else {
            legacy_events_take(&stream->events, &event);
        }
    }
    intake_settle(&stream->events.intake);
    batch->events.count = batch->texts.count = batch->frames.count = 0;
}

static void parse(struct legacy_stream *stream) {
    stream->bytes_taken =
        stream_parser_run(&stream->parser, stream->bytes, SIZE_MAX, &stream->parsed);
}

enum { JOB_APPLY, JOB_PARSE, JOB_COUNT };

static bool apply_or_parse(const void *context, void *worker, size_t job, struct error *err) {
    (void)worker, (void)err;
    struct legacy_stream *stream = *(struct legacy_stream *const *)context;
    if (job == JOB_APPLY)
        apply(stream);
    else
        parse(stream);
    return true;
}

static bool consume_nothing(void *context, void *worker, size_t job, struct error *err) {
    (void)context, (void)worker, (void)job, (void)err;
    return true;
}

static void free_nothing(void *worker) {
    (void)worker;
}

// The parser knows nothing of the catalog, and numbers texts and stacks by itself. So the two
// halves share nothing but a batch, and a large piece leaves its batch for the next call, which
// applies it while it parses its own. A small piece is applied at once, for live queries.
static void feed(struct stream_reader *reader, struct cursor bytes) {
    struct legacy_stream *stream = (struct legacy_stream *)reader;
    const struct stream_parser *parser = &stream->parser;
    bool is_large = bytes.left >= WORTH_A_THREAD_BYTES;
    struct error none;
    stream->bytes = bytes;
    if (is_large) {
        parallel_run(&(struct parallel_work){.job_count = JOB_COUNT,
                                             .context = &stream,
                                             .worker_bytes = 0,
                                             .prepare = apply_or_parse,
                                             .consume = consume_nothing,
                                             .free_worker = free_nothing},
                     &none);
    } else {
        apply(stream);
        parse(stream);
    }
    struct legacy_batch emptied = stream->ready;
    stream->ready = stream->parsed;
    stream->parsed = emptied;
    if (!is_large)
        apply(stream);

    reader->is_over = parser->has_ended; // An older file's tail may follow.
    if (parser->flaw)
        stream_reader_set_flaw(reader, reader->offset + parser->flaw_offset, parser->flaw);
    reader->offset += stream->bytes_taken;
    if (!reader->is_over && bytes.left - stream->bytes_taken >= STREAM_MOST_PENDING_BYTES)
        stream_reader_set_flaw(reader, reader->offset, "an event is longer than 4 MiB");
}

static void end(struct stream_reader *reader) {
    struct legacy_stream *stream = (struct legacy_stream *)reader;
    apply(stream);
    legacy_events_end(&stream->events, 0, stream->parser.has_ended);
}

static void destroy(struct stream_reader *reader) {
    struct legacy_stream *stream = (struct legacy_stream *)reader;
    stream_parser_free(&stream->parser);
    legacy_batch_free(&stream->parsed);
    legacy_batch_free(&stream->ready);
    array_free(&stream->texts);
    array_free(&stream->stacks);
    array_free(&stream->modules);
    legacy_events_free(&stream->events);
    builder_free(&reader->builder);
    free(stream);
}

enum legacy_verdict legacy_stream_recognises(struct cursor start) {
    CLEANUP(stream_parser_free) struct stream_parser parser = {0};
    CLEANUP(legacy_batch_free) struct legacy_batch batch = {0};
    if (start.left)
        stream_parser_run(&parser, start, 1, &batch);
    if (parser.has_begun)
        return LEGACY_IS;
    return parser.flaw ? LEGACY_IS_NOT : LEGACY_MAY_BE;
}

struct stream_reader *legacy_stream_create(struct cursor start, struct catalog *catalog,
                                           struct output_file *file, struct error *err) {
    struct legacy_stream *stream = memory_zeroed(1, sizeof *stream);
    CLEANUP(stream_reader_cleanup) struct stream_reader *reader = &stream->reader;
    *reader = (struct stream_reader){.feed = feed,
                                     .end = end,
                                     .destroy = destroy,
                                     .offset = 0,
                                     .intake = &stream->events.intake};
    array_extend(&stream->texts, 1);
    array_extend(&stream->stacks, 1);
    // The first event gives the clock's rate, which the trace needs before any event.
    reader->offset = stream_parser_run(&stream->parser, start, 1, &stream->ready);
    struct legacy_run run = stream->parser.run;
    run.platform =
        catalog_add_text(catalog, strings_get(&stream->parser.distinct_texts, run.platform.value));
    return legacy_events_start(&stream->events, &reader->builder, catalog, file, run, err)
               ? TAKE(reader)
               : NULL;
}
