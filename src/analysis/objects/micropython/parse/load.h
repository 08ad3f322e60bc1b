// A file's bytes as text: unpacked if gzipped, and converted if a byte order mark says so.
#pragma once

#include "base/bytes.h"
#include "base/os/source.h"

#define DUMP_MOST_TEXT_BYTES ((size_t)2000 << 20)

// A scanner may look this far past the end of the text, and finds zeros.
enum { TEXT_PADDING_BYTES = 64 };

struct dump_text {
    byte_array bytes;
    const char *flaw; // Why the gzip data ended early; NULL if it did not.
};

// All of it, read once and in order. Call dump_text_free() whatever these return.
bool dump_text_load(struct dump_text *text, struct source *source, struct error *err);
// About so many bytes from its start.
bool dump_text_load_start(struct dump_text *text, struct source *source, size_t wanted_bytes);
void dump_text_free(struct dump_text *text);
