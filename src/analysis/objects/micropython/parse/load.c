#include "analysis/objects/micropython/load.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { STEP_BYTES = 1 << 16, GZIP_WINDOW_BITS = 15 + 16, SNIFFED_BYTES = 64 };

// Reads until the end, or until `bytes` has more than `most`.
static bool read_bytes(byte_array *bytes, int fd, bool keeps_position, size_t most) {
    while (bytes->count <= most) {
        array_reserve(bytes, bytes->count + STEP_BYTES);
        uint8_t *free_part = bytes->items + bytes->count;
        size_t room = min_u64(bytes->capacity, most + 1) - bytes->count;
        ssize_t got = keeps_position ? pread(fd, free_part, room, (off_t)bytes->count)
                                     : read(fd, free_part, room);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0;
        bytes->count += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool is_gzip(const uint8_t *bytes, size_t size) {
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

static void replace_bytes(struct dump_text *text, byte_array bytes) {
    array_free(&text->bytes);
    text->bytes = bytes;
}

static void unpack(struct dump_text *text, size_t most) {
    z_stream stream = {.next_in = text->bytes.items, .avail_in = (uInt)text->bytes.count};
    memory_checked(inflateInit2(&stream, GZIP_WINDOW_BITS) == Z_OK ? &stream : NULL);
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
    replace_bytes(text, unpacked);
}

// Without a byte order mark, every other byte of ASCII text is zero.
static const char *wide_encoding(const byte_array *bytes) {
    const uint8_t *start = bytes->items;
    if (bytes->count < 4)
        return NULL;
    if (start[0] == 0xff && start[1] == 0xfe)
        return start[2] || start[3] ? "UTF-16LE" : "UTF-32LE";
    if (start[0] == 0xfe && start[1] == 0xff)
        return "UTF-16BE";
    size_t pairs = min_u64(bytes->count, SNIFFED_BYTES) / 2, little = 0, big = 0;
    for (size_t i = 0; i < pairs; i++) {
        little += start[2 * i] && !start[2 * i + 1];
        big += !start[2 * i] && start[2 * i + 1];
    }
    return 2 * little > pairs ? "UTF-16LE" : 2 * big > pairs ? "UTF-16BE" : NULL;
}

// Unlike text_decode(), this goes on past a broken character: a log may hold line noise, or be cut.
static bool convert(struct dump_text *text, const char *encoding, struct error *err) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return error_from_errno(err, "cannot read %s here", encoding);
    size_t unit_bytes = strcmp(encoding, "UTF-32LE") == 0 ? 4 : 2;
    byte_array converted = {0};
    char *in = (char *)text->bytes.items;
    for (size_t left = text->bytes.count; left >= unit_bytes;) {
        array_reserve(&converted, converted.count + left / 2 + TEXT_PADDING_BYTES);
        char *out = (char *)converted.items + converted.count;
        size_t room = converted.capacity - converted.count;
        if (iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno != E2BIG) {
            in += min_u64(unit_bytes, left);
            left -= min_u64(unit_bytes, left);
        }
        converted.count = converted.capacity - room;
    }
    iconv_close(converter);
    replace_bytes(text, converted);
    return true;
}

// Some serial terminals save lines that end with a carriage return alone.
static void mend_line_ends(byte_array *bytes) {
    if (bytes->items && !memchr(bytes->items, '\n', bytes->count))
        array_each (byte, bytes)
            *byte = *byte == '\r' ? '\n' : *byte;
}

static bool decode(struct dump_text *text, struct error *err) {
    const char *encoding = wide_encoding(&text->bytes);
    if (encoding && !convert(text, encoding, err))
        return false;
    array_extend(&text->bytes, text->bytes.count + TEXT_PADDING_BYTES);
    text->bytes.count -= TEXT_PADDING_BYTES;
    mend_line_ends(&text->bytes);
    return true;
}

static bool refuse_size(struct error *err) {
    error_set(err, "it is larger than %zu MiB", DUMP_MOST_TEXT_BYTES >> 20);
    return error_add_hint(err, "if it is a long log, keep only the part that has the dump");
}

bool dump_text_load(struct dump_text *text, int fd, struct error *err) {
    struct stat status;
    size_t size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (size > DUMP_MOST_TEXT_BYTES)
        return refuse_size(err);
    array_reserve(&text->bytes, size + STEP_BYTES);
    if (!read_bytes(&text->bytes, fd, false, DUMP_MOST_TEXT_BYTES))
        return error_from_errno(err, "reading failed");
    if (text->bytes.count <= DUMP_MOST_TEXT_BYTES && is_gzip(text->bytes.items, text->bytes.count))
        unpack(text, DUMP_MOST_TEXT_BYTES);
    return text->bytes.count > DUMP_MOST_TEXT_BYTES ? refuse_size(err) : decode(text, err);
}

bool dump_text_load_start(struct dump_text *text, int fd, size_t wanted_bytes) {
    if (!read_bytes(&text->bytes, fd, true, wanted_bytes))
        return false;
    if (is_gzip(text->bytes.items, text->bytes.count))
        unpack(text, wanted_bytes);
    struct error unused;
    return decode(text, &unused);
}

void dump_text_free(struct dump_text *text) {
    array_free(&text->bytes);
}
