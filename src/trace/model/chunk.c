#include "trace/model/chunk.h"

#include <ctype.h>

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

// Both kinds of header are 32 bytes, of which the last 4 check the rest.
enum { CHECKED_BYTES = CHUNK_HEADER_BYTES - 4, CHUNK_MAGIC_BYTES = 4, CHUNK_SPAN_OFFSET = 8 };

static void seal_header(byte_array *out) {
    bytes_append_fixed(out, XXH3_64bits(out->items + out->count - CHECKED_BYTES, CHECKED_BYTES), 4);
}

static bool is_sealed(const uint8_t *header) {
    struct cursor cursor = {.position = header + CHECKED_BYTES, .left = 4};
    return cursor_fixed(&cursor, 4) == (uint32_t)XXH3_64bits(header, CHECKED_BYTES);
}

void trace_header_append(byte_array *out, uint32_t tick_ns) {
    static const char release[TRACE_RELEASE_BYTES] = TRACE_NEEDS_RELEASE;
    bytes_append(out, TRACE_MAGIC, TRACE_MAGIC_BYTES);
    bytes_append_fixed(out, TRACE_VERSION, 4);
    bytes_append(out, release, sizeof release);
    bytes_append_fixed(out, tick_ns, 4);
    seal_header(out);
}

bool trace_header_read(struct source *source, uint32_t *tick_ns, struct error *err) {
    uint8_t header[TRACE_HEADER_BYTES] = {0};
    size_t read_bytes;
    if (!source_read(source, 0, header, sizeof header, &read_bytes, err))
        return false;
    bool is_whole = read_bytes == sizeof header;
    struct cursor cursor = {.position = header, .left = sizeof header};
    if (read_bytes == 0) {
        error_set(err, "it is empty");
        return error_add_hint(
            err,
            "if its recording has only just begun, try again; otherwise its disk may have been full, so copy it or record again");
    }
    if (memcmp(cursor_bytes(&cursor, TRACE_MAGIC_BYTES), TRACE_MAGIC, TRACE_MAGIC_BYTES) != 0) {
        error_set(err, "it is not a memtrace trace, a raw recording or a legacy MemTrace file");
        return error_add_hint(err, "`memtrace record -- PROGRAM` makes one; if this one was "
                                   "compressed or sent as text, unpack it or copy it as binary; "
                                   "for a MicroPython dump, use `memtrace objects`");
    }
    uint64_t version = cursor_fixed(&cursor, 4);
    const char *release = (const char *)cursor_bytes(&cursor, TRACE_RELEASE_BYTES);
    *tick_ns = (uint32_t)cursor_fixed(&cursor, 4);
    bool is_sound = is_whole && is_sealed(header);
    if (is_sound && version > TRACE_VERSION) {
        int length = 0;
        while (length < TRACE_RELEASE_BYTES && isgraph((unsigned char)release[length]))
            length++;
        error_set(err, "it has format version %" PRIu64 ", which needs memtrace %.*s or later",
                  version, length, release);
        return error_add_hint(err, "this is memtrace " MEMTRACE_VERSION "; install a newer one");
    }
    if (!is_sound || version == 0 || *tick_ns == 0) {
        error_set(err, "its header is %s", is_whole ? "damaged" : "cut short");
        return error_add_hint(err, "copy the file again, or record again");
    }
    return true;
}

void chunk_append(byte_array *out, const struct chunk *chunk, const uint8_t *payload) {
    bytes_append(out, TRACE_CHUNK_MAGIC, CHUNK_MAGIC_BYTES);
    bytes_append_fixed(out, chunk->type, 2);
    bytes_append_fixed(out, chunk->flags, 2);
    bytes_append_fixed(out, chunk->span, 4);
    bytes_append_fixed(out, chunk->rows, 4);
    bytes_append_fixed(out, chunk->size, 4);
    bytes_append_fixed(out, XXH3_64bits(payload, chunk->size), 8);
    seal_header(out);
    bytes_append(out, payload, chunk->size);
}

static void store_u32(uint8_t *bytes, uint32_t value) {
    for (size_t i = 0; i < sizeof value; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

void chunk_header_set_span(uint8_t header[CHUNK_HEADER_BYTES], uint32_t span) {
    store_u32(header + CHUNK_SPAN_OFFSET, span);
    store_u32(header + CHECKED_BYTES, (uint32_t)XXH3_64bits(header, CHECKED_BYTES));
}

bool chunk_is_within_limits(const struct chunk *chunk) {
    return chunk->size <= CHUNK_MAX_BYTES && chunk->rows <= TABLE_MAX_ROWS &&
           chunk->rows <= (uint64_t)chunk->size * TABLE_MAX_EXPANSION;
}

static bool parse_header(const uint8_t *header, struct chunk *chunk, uint64_t *checksum) {
    struct cursor cursor = {.position = header + CHUNK_MAGIC_BYTES,
                            .left = CHECKED_BYTES - CHUNK_MAGIC_BYTES};
    chunk->type = (uint16_t)cursor_fixed(&cursor, 2);
    chunk->flags = (uint16_t)cursor_fixed(&cursor, 2);
    chunk->span = (uint32_t)cursor_fixed(&cursor, 4);
    chunk->rows = (uint32_t)cursor_fixed(&cursor, 4);
    chunk->size = (uint32_t)cursor_fixed(&cursor, 4);
    *checksum = cursor_fixed(&cursor, 8);
    return memcmp(header, TRACE_CHUNK_MAGIC, CHUNK_MAGIC_BYTES) == 0 && is_sealed(header) &&
           chunk_is_within_limits(chunk);
}

bool chunk_read_header(struct source *source, uint64_t offset, struct chunk *chunk) {
    uint8_t header[CHUNK_HEADER_BYTES];
    uint64_t checksum;
    chunk->offset = offset;
    return source_try_read(source, offset, header, sizeof header) &&
           parse_header(header, chunk, &checksum);
}

bool chunk_read(struct source *source, const struct chunk *chunk, byte_array *buffer,
                struct error *err) {
    size_t size = CHUNK_HEADER_BYTES + (size_t)chunk->size;
    array_reserve(buffer, size);
    size_t read_bytes;
    if (!source_read(source, chunk->offset, buffer->items, size, &read_bytes, err))
        return false;
    if (read_bytes < size)
        return chunk_damaged(chunk, err);
    buffer->count = size;
    struct chunk stored;
    uint64_t checksum;
    if (!parse_header(buffer->items, &stored, &checksum) || stored.type != chunk->type ||
        stored.span != chunk->span || stored.rows != chunk->rows || stored.size != chunk->size ||
        checksum != XXH3_64bits(buffer->items + CHUNK_HEADER_BYTES, chunk->size))
        return chunk_damaged(chunk, err);
    return true;
}

bool chunk_damaged(const struct chunk *chunk, struct error *err) {
    error_damaged(err, "the trace is damaged at byte %" PRIu64, chunk->offset);
    return error_add_hint(err, "copy the file again, or record again");
}
