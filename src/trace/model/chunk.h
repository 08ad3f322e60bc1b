// The headers of the file and of its chunks.
#pragma once

#include "base/bytes.h"
#include "base/os/source.h"
#include "trace/model/format.h"

struct chunk {
    uint64_t offset; // Of its header, in the file.
    uint32_t size;   // Of its payload.
    uint32_t rows;
    uint32_t span;
    uint16_t type;
    uint16_t flags;
};

static inline uint64_t chunk_end(const struct chunk *chunk) {
    return chunk->offset + CHUNK_HEADER_BYTES + chunk->size;
}

void trace_header_append(byte_array *out, uint32_t tick_ns);
bool trace_header_read(struct source *source, uint32_t *tick_ns, struct error *err);

// Appends a header and the payload. `chunk->offset` is not stored.
void chunk_append(byte_array *out, const struct chunk *chunk, const uint8_t *payload);

void chunk_header_set_span(uint8_t header[CHUNK_HEADER_BYTES], uint32_t span);

// Whether a chunk of this size may claim this many rows.
bool chunk_is_within_limits(const struct chunk *chunk);

// False when no sound header is at `offset`.
bool chunk_read_header(struct source *source, uint64_t offset, struct chunk *chunk);

// Reads the whole chunk into `buffer` and checks it. The payload is at CHUNK_HEADER_BYTES.
bool chunk_read(struct source *source, const struct chunk *chunk, byte_array *buffer,
                struct error *err);

// Fills `err` for a chunk whose contents make no sense.
bool chunk_damaged(const struct chunk *chunk, struct error *err);
