#include "analysis/objects/micropython/parse/load.h"

#include "base/text/encoding.h"

#include <string.h>
#include <zlib.h>

enum { STEP_BYTES = 1 << 16, GZIP_WINDOW_BITS = 15 + 16 };

// Reads until the end, or until `bytes` has more than `most`.
static bool read_bytes(byte_array *bytes, struct source *source, size_t most, struct error *err) {
    while (bytes->count <= most) {
        array_reserve(bytes, bytes->count + STEP_BYTES);
        size_t room = (size_t)min_u64(bytes->capacity, most + 1) - bytes->count;
        size_t got;
        if (!source_read(source, bytes->count, bytes->items + bytes->count, room, &got, err))
            return false;
        bytes->count += got;
        if (got < room)
            break;
    }
    return true;
}

static bool is_gzip(const uint8_t *bytes, size_t size) {
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

static void unpack(struct dump_text *text, size_t most) {
    z_stream stream = {.next_in = text->bytes.items, .avail_in = (uInt)text->bytes.count};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        memory_exhausted();
    byte_array unpacked = {0};
    int status = Z_OK;
    while (status == Z_OK && unpacked.count <= most) {
        array_reserve(&unpacked, unpacked.count + STEP_BYTES);
        stream.next_out = unpacked.items + unpacked.count;
        stream.avail_out = (uInt)(min_u64(unpacked.capacity, most + 1) - unpacked.count);
        status = inflate(&stream, Z_NO_FLUSH);
        unpacked.count = (size_t)(stream.next_out - unpacked.items);
        if (status == Z_STREAM_END && is_gzip(stream.next_in, stream.avail_in))
            status = inflateReset(&stream); // Files joined with `cat`.
    }
    inflateEnd(&stream);
    if (status != Z_OK && status != Z_STREAM_END)
        text->flaw = status == Z_BUF_ERROR ? "its gzip data is cut" : "its gzip data is damaged";
    array_free(&text->bytes);
    text->bytes = unpacked;
}

// Some serial terminals save lines that end with a carriage return alone.
static void repair_line_ends(byte_array *bytes) {
    if (bytes->items && !memchr(bytes->items, '\n', bytes->count))
        array_each (byte, bytes)
            *byte = *byte == '\r' ? '\n' : *byte;
}

static bool decode(struct dump_text *text, struct error *err) {
    if (!text_decode_log(&text->bytes, err))
        return false;
    array_extend(&text->bytes, text->bytes.count + TEXT_PADDING_BYTES);
    text->bytes.count -= TEXT_PADDING_BYTES;
    repair_line_ends(&text->bytes);
    return true;
}

static bool refuse_size(struct error *err) {
    error_set(err, "it is larger than %zu MiB", DUMP_MOST_TEXT_BYTES >> 20);
    return error_add_hint(err, "if it is a long log, keep only the part that has the dump");
}

bool dump_text_load(struct dump_text *text, struct source *source, struct error *err) {
    uint64_t size = source_size_bytes(source);
    if (size > DUMP_MOST_TEXT_BYTES)
        return refuse_size(err);
    array_reserve(&text->bytes, (size_t)size + STEP_BYTES);
    if (!read_bytes(&text->bytes, source, DUMP_MOST_TEXT_BYTES, err))
        return false;
    if (text->bytes.count <= DUMP_MOST_TEXT_BYTES && is_gzip(text->bytes.items, text->bytes.count))
        unpack(text, DUMP_MOST_TEXT_BYTES);
    return text->bytes.count > DUMP_MOST_TEXT_BYTES ? refuse_size(err) : decode(text, err);
}

bool dump_text_load_start(struct dump_text *text, struct source *source, size_t wanted_bytes) {
    struct error ignored;
    if (!read_bytes(&text->bytes, source, wanted_bytes, &ignored))
        return false;
    if (is_gzip(text->bytes.items, text->bytes.count))
        unpack(text, wanted_bytes);
    return decode(text, &ignored);
}

void dump_text_free(struct dump_text *text) {
    array_free(&text->bytes);
}
