#include "legacy/stream.h"

#include "legacy/events.h"

static const uint64_t MAGIC = 0xbfaf0003;

enum { LAST_BYTE_BIT = 0x80, MOST_NUMBER_BYTES = 10 };

struct legacy_stream {
    struct stream_reader reader;
    struct legacy_events events;
    struct catalog *catalog;
    u32_array texts, stacks; // The catalog's, by the stream's index.
    u64_array frames;
    legacy_module_array modules;
    struct legacy_run run;
    uint64_t last_ticks;
    bool has_begun, has_ended;
};

// After a failure it gives zeros. With no `flaw`, the bytes just ran out.
struct parser {
    const uint8_t *at, *end;
    const uint8_t *field; // Where the latest number began.
    bool has_failed;
    const char *flaw;
    const uint8_t *flaw_at;
};

static uint32_t fail(struct parser *parser, const char *flaw) {
    if (!parser->has_failed)
        *parser = (struct parser){parser->end, parser->end, NULL, true, flaw, parser->field};
    return 0;
}

static inline uint64_t read_number(struct parser *parser) {
    const uint8_t *start = parser->field = parser->at;
    size_t most = min_u64((size_t)(parser->end - start), MOST_NUMBER_BYTES);
    uint64_t value = 0;
    for (size_t i = 0; i < most; i++) {
        value |= (uint64_t)(start[i] & ~LAST_BYTE_BIT) << 7 * i;
        if (start[i] & LAST_BYTE_BIT) {
            parser->at = start + i + 1;
            return value;
        }
    }
    return fail(parser, most == MOST_NUMBER_BYTES ? "a number has no end" : NULL);
}

static uint32_t read_text(struct legacy_stream *stream, struct parser *parser) {
    uint64_t index = read_number(parser);
    if (index < stream->texts.count)
        return stream->texts.items[index];
    if (index > stream->texts.count)
        return fail(parser, "a string is used before it is defined");
    uint64_t length = read_number(parser);
    if (length > LEGACY_MOST_TEXT_BYTES)
        return fail(parser, "a string is longer than 1 MiB");
    if (parser->has_failed || length > (size_t)(parser->end - parser->at))
        return fail(parser, NULL);
    array_push(&stream->texts,
               strings_add_bytes(&stream->catalog->texts, (const char *)parser->at, length));
    parser->at += length;
    return *array_last(&stream->texts);
}

static uint32_t read_stack(struct legacy_stream *stream, struct parser *parser) {
    uint64_t index = read_number(parser);
    if (index < stream->stacks.count)
        return stream->stacks.items[index];
    if (index > stream->stacks.count)
        return fail(parser, "a stack is used before it is defined");
    uint64_t count = read_number(parser);
    if (count > LEGACY_MOST_FRAMES)
        return fail(parser, "a stack has more than 16384 frames");
    for (stream->frames.count = 0; stream->frames.count < count && !parser->has_failed;)
        array_push(&stream->frames, read_number(parser));
    if (parser->has_failed)
        return 0;
    bool has_started = stream->events.ticks_per_second != 0;
    array_push(&stream->stacks,
               has_started ? legacy_events_stack(&stream->events, &stream->frames) : 0);
    return *array_last(&stream->stacks);
}

static void read_beginning(struct legacy_stream *stream, struct parser *parser) {
    if (read_number(parser) != MAGIC)
        fail(parser, "the magic number is wrong");
    stream->run.platform = read_text(stream, parser);
    stream->run.pointer_bytes = read_number(parser);
    if (!(stream->run.ticks_per_second = read_number(parser)))
        fail(parser, "the clock has no rate");
    stream->run.anchor = read_number(parser);
}

static void read_modules(struct legacy_stream *stream, struct parser *parser) {
    stream->modules.count = 0;
    for (uint64_t more; (more = read_number(parser));) {
        if (more != 1 || stream->modules.count == LEGACY_MOST_MODULES)
            fail(parser, "a list of modules has no end");
        struct legacy_module module = {.path = read_text(stream, parser)};
        module.address = read_number(parser);
        module.size = read_number(parser);
        array_push(&stream->modules, module);
    }
}

enum { HAS_HEAP = 1, HAS_OLD = 2, HAS_ADDRESS = 4, HAS_SIZE = 8, HAS_TEXT = 16, IS_OTHER = 32 };

// What follows each code, in the order of the bits.
static const uint8_t PAYLOADS[LEGACY_CODE_COUNT] = {
    [LEGACY_BEGIN] = IS_OTHER,
    [LEGACY_END] = IS_OTHER,
    [LEGACY_MODULES] = IS_OTHER,
    [LEGACY_MARK] = HAS_TEXT,
    [LEGACY_RESERVE] = HAS_ADDRESS | HAS_SIZE | HAS_TEXT,
    [LEGACY_RELEASE] = HAS_ADDRESS,
    [LEGACY_COMMIT] = HAS_ADDRESS | HAS_SIZE,
    [LEGACY_DECOMMIT] = HAS_ADDRESS | HAS_SIZE,
    [LEGACY_HEAP_CREATE] = HAS_HEAP | HAS_TEXT,
    [LEGACY_HEAP_DESTROY] = HAS_HEAP,
    [LEGACY_CORE_ADD] = HAS_HEAP | HAS_ADDRESS | HAS_SIZE,
    [LEGACY_CORE_REMOVE] = HAS_HEAP | HAS_ADDRESS | HAS_SIZE,
    [LEGACY_ALLOCATE] = HAS_HEAP | HAS_ADDRESS | HAS_SIZE,
    [LEGACY_REALLOCATE] = HAS_HEAP | HAS_OLD | HAS_ADDRESS | HAS_SIZE,
    [LEGACY_FREE] = HAS_HEAP | HAS_ADDRESS,
};

static inline bool read_event(struct legacy_stream *stream, struct parser *parser,
                              struct legacy_event *event) {
    uint64_t code = read_number(parser);
    unsigned payload = code < LEGACY_CODE_COUNT ? PAYLOADS[code] : 0;
    if (!payload || (code == LEGACY_BEGIN) == stream->has_begun)
        return fail(parser, payload ? "an event is out of place" : "an unknown event code");
    uint64_t scope_kind = read_number(parser);
    if (scope_kind >= LEGACY_SCOPE_COUNT)
        return fail(parser, "an unknown kind of scope");
    event->code = (enum legacy_code)code;
    event->scope_kind = (enum legacy_scope)scope_kind;
    event->scope_text = scope_kind ? read_text(stream, parser) : 0;
    event->ticks = read_number(parser);
    event->stack = read_stack(stream, parser);
    event->heap = payload & HAS_HEAP ? read_number(parser) : 0;
    event->old_address = payload & HAS_OLD ? read_number(parser) : 0;
    event->address = payload & HAS_ADDRESS ? read_number(parser) : 0;
    event->size = payload & HAS_SIZE ? read_number(parser) : 0;
    event->text = payload & HAS_TEXT ? read_text(stream, parser) : 0;
    if (code == LEGACY_BEGIN)
        read_beginning(stream, parser);
    else if (code == LEGACY_MODULES)
        read_modules(stream, parser);
    return !parser->has_failed;
}

static void take_event(struct legacy_stream *stream, const struct legacy_event *event) {
    stream->last_ticks = event->ticks;
    stream->has_begun = true;
    if (event->code == LEGACY_END)
        stream->reader.is_over = stream->has_ended = true; // An older file's tail may follow.
    else if (event->code == LEGACY_MODULES)
        legacy_events_set_modules(&stream->events, event->ticks, &stream->modules);
    else
        legacy_events_take(&stream->events, event);
}

static void feed(struct stream_reader *reader, struct cursor bytes) {
    struct legacy_stream *stream = (struct legacy_stream *)reader;
    struct parser parser = {bytes.position, bytes.position + bytes.left};
    struct legacy_event event = {0};
    while (!reader->is_over && parser.at < parser.end) {
        const uint8_t *start = parser.at;
        size_t text_count = stream->texts.count, stack_count = stream->stacks.count;
        if (read_event(stream, &parser, &event)) {
            reader->offset += (size_t)(parser.at - start);
            take_event(stream, &event);
            continue;
        }
        // It will be read again from its start, once there is more.
        stream->texts.count = text_count;
        stream->stacks.count = stack_count;
        if (parser.flaw)
            stream_reader_set_flaw(reader, reader->offset + (size_t)(parser.flaw_at - start),
                                   parser.flaw);
        else if (parser.end - start >= STREAM_MOST_PENDING_BYTES)
            stream_reader_set_flaw(reader, reader->offset, "an event is longer than 4 MiB");
    }
    intake_settle(&stream->events.intake);
}

static void end(struct stream_reader *reader) {
    struct legacy_stream *stream = (struct legacy_stream *)reader;
    legacy_events_end(&stream->events, stream->last_ticks, stream->has_ended);
}

static void free_tables(struct legacy_stream *stream) {
    array_free(&stream->texts);
    array_free(&stream->stacks);
    array_free(&stream->frames);
    array_free(&stream->modules);
}

static void destroy(struct stream_reader *reader) {
    struct legacy_stream *stream = (struct legacy_stream *)reader;
    free_tables(stream);
    legacy_events_free(&stream->events);
    builder_free(&reader->builder);
    free(stream);
}

// The first event gives the clock's rate, which the trace needs before any event.
static enum legacy_verdict read_run(struct cursor start, struct catalog *catalog,
                                    struct legacy_run *run) {
    CLEANUP(free_tables) struct legacy_stream stream = {.catalog = catalog};
    struct parser parser = {start.position, start.position + start.left};
    struct legacy_event event;
    read_event(&stream, &parser, &event);
    *run = stream.run;
    return !parser.has_failed ? LEGACY_IS : parser.flaw ? LEGACY_IS_NOT : LEGACY_MAY_BE;
}

enum legacy_verdict legacy_stream_recognises(struct cursor start) {
    CLEANUP(catalog_free) struct catalog scratch = {0};
    struct legacy_run run;
    return start.left ? read_run(start, &scratch, &run) : LEGACY_MAY_BE;
}

struct stream_reader *legacy_stream_create(struct cursor start, struct catalog *catalog,
                                           struct output_file *file, struct error *err) {
    struct legacy_stream *stream = memory_zeroed(1, sizeof *stream);
    CLEANUP(stream_reader_cleanup) struct stream_reader *reader = &stream->reader;
    *reader = (struct stream_reader){feed, end, destroy};
    stream->catalog = catalog;
    read_run(start, catalog, &stream->run);
    return legacy_events_start(&stream->events, &reader->builder, catalog, file, stream->run, err)
               ? TAKE(reader)
               : NULL;
}
