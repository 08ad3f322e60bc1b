#include "ingest/legacy/stream_parser.h"

#include <string.h>

static const uint64_t MAGIC = 0xbfaf0003;

enum { LAST_BYTE_BIT = 0x80, MOST_NUMBER_BYTES = 10 };

void legacy_batch_free(struct legacy_batch *batch) {
    array_free(&batch->events);
    array_free(&batch->texts);
    array_free(&batch->frames);
}

void stream_parser_free(struct stream_parser *stream) {
    strings_free(&stream->distinct_texts);
    known_stacks_free(&stream->known_stacks);
    array_free(&stream->texts);
    array_free(&stream->stacks);
    array_free(&stream->modules);
}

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
        *parser = (struct parser){.at = parser->end,
                                  .end = parser->end,
                                  .field = NULL,
                                  .has_failed = true,
                                  .flaw = flaw,
                                  .flaw_at = parser->field};
    return 0;
}

static inline uint64_t read_number(struct parser *parser) {
    const uint8_t *start = parser->at;
    parser->field = start;
    size_t most = (size_t)min_u64((size_t)(parser->end - start), MOST_NUMBER_BYTES);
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

static uint32_t read_text(struct stream_parser *stream, struct parser *parser) {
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
    size_t known = strings_count(&stream->distinct_texts);
    uint32_t text =
        strings_add_bytes(&stream->distinct_texts, (const char *)parser->at, (size_t)length);
    if (text == known) {
        array_push(&stream->batch->texts, strings_get(&stream->distinct_texts, text));
        array_push(&stream->batch->events, (struct legacy_event){.code = LEGACY_NEW_TEXT});
    }
    array_push(&stream->texts, text);
    parser->at += length;
    return *array_last(&stream->texts);
}

// The bytes that this many numbers take, or 0 if they are not all there. A number's last byte has
// its top bit set, so this counts those bits. It does so a word at a time: multiplying by 0x0101...
// adds up a word's bytes in its highest one.
static size_t measure_numbers(const struct parser *parser, uint64_t count) {
    const uint64_t lowest_bits = UINT64_MAX / UINT8_MAX;
    const uint8_t *at = parser->at;
    for (uint64_t word; (size_t)(parser->end - at) >= sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        uint64_t ends = (word >> 7 & lowest_bits) * lowest_bits >> 56;
        if (ends >= count)
            break;
        count -= ends;
    }
    for (; count && at < parser->end; at++)
        count -= *at >> 7;
    return count ? 0 : (size_t)(at - parser->at);
}

// The legacy runtime forgets stacks, and defines them again under new numbers. So the frames' bytes
// are looked up as they are, and only those not seen before are decoded.
static uint32_t read_frames(struct stream_parser *stream, struct parser *parser, uint64_t count) {
    const uint8_t *start = parser->at;
    size_t size = measure_numbers(parser, count);
    uint32_t stack = known_stacks_find(&stream->known_stacks, start, size);
    if (stack) {
        parser->at += size;
        return stack;
    }
    u64_array *frames = &stream->batch->frames;
    size_t first = frames->count;
    while (frames->count < first + count && !parser->has_failed)
        array_push(frames, read_number(parser));
    if (parser->has_failed || count == 0) {
        frames->count = first;
        return 0;
    }
    array_push(&stream->batch->events,
               (struct legacy_event){.code = LEGACY_NEW_STACK, .size = count});
    known_stacks_add(&stream->known_stacks, start, size, ++stream->stack_count);
    return stream->stack_count;
}

static inline uint32_t read_stack(struct stream_parser *stream, struct parser *parser) {
    uint64_t index = read_number(parser);
    if (index < stream->stacks.count)
        return stream->stacks.items[index];
    if (index > stream->stacks.count)
        return fail(parser, "a stack is used before it is defined");
    uint64_t count = read_number(parser);
    if (count > LEGACY_MOST_FRAMES)
        return fail(parser, "a stack has more than 16384 frames");
    array_push(&stream->stacks, read_frames(stream, parser, count));
    return *array_last(&stream->stacks);
}

static void read_beginning(struct stream_parser *stream, struct parser *parser) {
    if (read_number(parser) != MAGIC)
        fail(parser, "the magic number is wrong");
    stream->run.platform.value = read_text(stream, parser);
    stream->run.pointer_bytes = read_number(parser);
    stream->run.ticks_per_second = read_number(parser);
    if (!stream->run.ticks_per_second)
        fail(parser, "the clock has no rate");
    stream->run.anchor = read_number(parser);
}

static void read_modules(struct stream_parser *stream, struct parser *parser) {
    stream->modules.count = 0;
    for (uint64_t more = read_number(parser); more; more = read_number(parser)) {
        if (more != 1 || stream->modules.count == LEGACY_MOST_MODULES)
            fail(parser, "a list of modules has no end");
        struct legacy_module module = {.path.value = read_text(stream, parser)};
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

static inline bool read_event(struct stream_parser *stream, struct parser *parser,
                              struct legacy_event *event) {
    uint64_t code = read_number(parser);
    unsigned payload = code < LEGACY_CODE_COUNT ? PAYLOADS[code] : 0;
    if (!payload)
        return fail(parser, "an unknown event code");
    if (stream->has_begun ? code == LEGACY_BEGIN : code != LEGACY_BEGIN)
        return fail(parser, "an event is out of place");
    uint64_t scope_kind = read_number(parser);
    if (scope_kind >= LEGACY_SCOPE_COUNT)
        return fail(parser, "an unknown kind of scope");
    event->code = (enum legacy_code)code;
    event->scope_kind = (enum legacy_scope)scope_kind;
    event->scope_text.value = scope_kind ? read_text(stream, parser) : 0;
    event->ticks = read_number(parser);
    event->stack.value = read_stack(stream, parser);
    event->heap = payload & HAS_HEAP ? read_number(parser) : 0;
    event->old_address = payload & HAS_OLD ? read_number(parser) : 0;
    event->address = payload & HAS_ADDRESS ? read_number(parser) : 0;
    event->size = payload & HAS_SIZE ? read_number(parser) : 0;
    event->text.value = payload & HAS_TEXT ? read_text(stream, parser) : 0;
    if (code == LEGACY_BEGIN)
        read_beginning(stream, parser);
    else if (code == LEGACY_MODULES)
        read_modules(stream, parser);
    return !parser->has_failed;
}

static void add_modules(struct stream_parser *stream) {
    array_each (module, &stream->modules)
        array_push(&stream->batch->events, (struct legacy_event){.code = LEGACY_MODULE,
                                                                 .text = module->path,
                                                                 .address = module->address,
                                                                 .size = module->size});
    known_stacks_free(&stream->known_stacks);
}

size_t stream_parser_run(struct stream_parser *stream, struct cursor bytes, size_t most,
                         struct legacy_batch *batch) {
    struct parser parser = {.at = bytes.position, .end = bytes.position + bytes.left};
    struct legacy_event event = {0};
    stream->batch = batch;
    while (most-- && !stream->has_ended && parser.at < parser.end) {
        const uint8_t *start = parser.at;
        size_t text_count = stream->texts.count, stack_count = stream->stacks.count;
        if (!read_event(stream, &parser, &event)) {
            // It will be read again from its start, once there is more.
            stream->texts.count = text_count;
            stream->stacks.count = stack_count;
            stream->flaw = parser.flaw;
            stream->flaw_offset = (size_t)(parser.flaw_at - bytes.position);
            return (size_t)(start - bytes.position);
        }
        if (event.code == LEGACY_MODULES)
            add_modules(stream);
        array_push(&batch->events, event);
        stream->has_begun = true;
        stream->has_ended = event.code == LEGACY_END;
    }
    return (size_t)(parser.at - bytes.position);
}
