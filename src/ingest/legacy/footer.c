#include "ingest/legacy/footer.h"

#include "ingest/legacy/window.h"

#include <string.h>

static const uint32_t MAGIC_OF_VERSION_0 = 0xfbfae11c;

enum { HEADER_BYTES = 16, MOST_VERSIONS_TOLD = 16, MOST_LENGTH_BYTES = 5, HEX_DIGITS = 16 };

struct reader {
    struct window window;
    uint64_t offset;
    struct strings *texts;
    bool has_failed;
};

static void reader_free(struct reader *reader) {
    window_free(&reader->window);
}

static struct cursor take(struct reader *reader, uint64_t size) {
    struct cursor bytes = window_at(&reader->window, reader->offset, size);
    reader->offset += size;
    reader->has_failed |= bytes.failed;
    bytes.failed = reader->has_failed;
    return bytes;
}

static uint64_t read_number(struct reader *reader, size_t size) {
    struct cursor bytes = take(reader, size);
    return cursor_fixed(&bytes, size);
}

// As .NET's BinaryWriter stores one: the length, seven bits to a byte, and then the bytes.
static struct text_id read_text(struct reader *reader) {
    uint64_t length = 0, byte = 0x80;
    for (unsigned i = 0; i < MOST_LENGTH_BYTES && byte >= 0x80; i++) {
        byte = read_number(reader, 1);
        length |= (byte & 0x7f) << 7 * i;
    }
    reader->has_failed |= length > LEGACY_MOST_TEXT_BYTES;
    struct cursor bytes = take(reader, reader->has_failed ? 0 : length);
    return bytes.failed ? NO_TEXT
                        : (struct text_id){strings_add_bytes(
                              reader->texts, (const char *)bytes.position, (size_t)length)};
}

bool legacy_footer_find(int fd, uint64_t file_bytes, struct legacy_footer *footer) {
    CLEANUP(reader_free)
    struct reader reader = {.window = {.fd = fd, .start = HEADER_BYTES, .end = file_bytes},
                            .offset = file_bytes - sizeof(uint64_t)};
    footer->offset = read_number(&reader, 8);
    reader.offset = footer->offset;
    footer->version = (uint32_t)read_number(&reader, 4) - MAGIC_OF_VERSION_0;
    return !reader.has_failed && footer->version < MOST_VERSIONS_TOLD;
}

// The legacy tool names a frame that it could not resolve "ADDRESS" or "module!0xADDRESS".
static bool is_placeholder(const char *function) {
    const char *digits = strstr(function, "!0x");
    digits = digits ? digits + strlen("!0x") : function;
    return !*function ||
           (strlen(digits) == HEX_DIGITS && strspn(digits, "0123456789abcdefABCDEF") == HEX_DIGITS);
}

static void read_lists(struct reader *reader, struct legacy_footer *footer) {
    for (uint64_t left = read_number(reader, 4); left-- && !reader->has_failed;) {
        struct legacy_module module = {.path = read_text(reader)};
        module.address = read_number(reader, 8);
        module.size = read_number(reader, 8);
        if (!reader->has_failed)
            array_push(&footer->modules, module);
    }
    for (uint64_t left = read_number(reader, 4); left-- && !reader->has_failed;) {
        struct legacy_mark mark = {.label = read_text(reader)};
        mark.ticks = read_number(reader, 8);
        if (!reader->has_failed)
            array_push(&footer->marks, mark);
    }
    uint64_t distinct_frames = read_number(reader, 4);
    reader->offset += distinct_frames * sizeof(uint64_t);
    for (uint64_t left = read_number(reader, 4); left-- && !reader->has_failed;) {
        struct legacy_symbol named = {.address = read_number(reader, 8)};
        named.symbol.file = read_text(reader);
        uint64_t line = read_number(reader, 4);
        named.symbol.line = line <= INT32_MAX ? (uint32_t)line : 0;
        named.symbol.function = read_text(reader);
        if (!is_placeholder(strings_get(reader->texts, named.symbol.function.value)))
            array_push(&footer->symbols, named);
    }
}

void legacy_footer_read(int fd, uint64_t file_bytes, struct strings *texts,
                        struct legacy_footer *footer) {
    CLEANUP(reader_free)
    struct reader reader = {.window = {.fd = fd, .start = 0, .end = file_bytes - sizeof(uint64_t)},
                            .offset = footer->offset + 4,
                            .texts = texts};
    footer->run.platform = read_text(&reader);
    footer->run.pointer_bytes = read_number(&reader, 4);
    footer->wire_events = read_number(&reader, 8);
    footer->wire_bytes = read_number(&reader, 8);
    footer->sender = read_text(&reader);
    footer->last_ticks = read_number(&reader, 8);
    footer->run.ticks_per_second = read_number(&reader, 8);
    footer->records_end = read_number(&reader, 8);
    read_lists(&reader, footer);
    footer->run.anchor = footer->version >= 1 ? read_number(&reader, 8) : 0;
    if (footer->version >= 2) {
        read_text(&reader); // The executable's name, which the modules give too.
        footer->warning_count = read_number(&reader, 4);
    }
    for (uint64_t left = footer->version >= 4 ? read_number(&reader, 4) : 0;
         left-- && !reader.has_failed;)
        array_push(&footer->warnings, read_text(&reader));
    footer->is_whole =
        !reader.has_failed && footer->run.ticks_per_second && footer->records_end <= footer->offset;
}

void legacy_footer_free(struct legacy_footer *footer) {
    array_free(&footer->modules);
    array_free(&footer->marks);
    array_free(&footer->symbols);
    array_free(&footer->warnings);
}
