// Turns a stream of another format into a trace, from pieces of any size. Each format has a struct
// that starts with this one.
#pragma once

#include "base/bytes.h"
#include "ingest/tracking/intake.h"

// A reader never leaves this many bytes untaken.
enum { STREAM_MOST_PENDING_BYTES = 4 << 20 };

struct stream_reader {
    // Takes what is whole from the front of the bytes, and adds its size to `offset`. The
    // builder may get the last of it only with a call that brings no bytes.
    void (*feed)(struct stream_reader *reader, struct cursor bytes);
    // Adds what is still due to the builder, which the caller then finishes.
    void (*end)(struct stream_reader *reader);
    void (*destroy)(struct stream_reader *reader);

    uint64_t offset;
    struct intake *intake;
    uint32_t stores_asked; // Each asks for word once all before it is in the file.
    bool wants_sync;
    const char *stop_reason; // Set by a caller that ends it early.
    uint64_t silence_ns;     // Set by a caller that has waited this long for more bytes.

    bool is_over;   // It has met the stream's end, or a flaw, and takes no more.
    char flaw[200]; // What is wrong, and at which byte; or "".
    struct builder builder;
};

void stream_reader_cleanup(struct stream_reader **reader);

// For the formats.
void stream_reader_set_flaw(struct stream_reader *reader, uint64_t offset, const char *what);

// Makes the trace last until now, although its latest event may be long past.
void stream_reader_note_end_time(struct stream_reader *reader);

// Gives the builder all that has been fed.
void stream_reader_settle(struct stream_reader *reader);

// Says in the trace where a stream with `bytes_left` untaken was cut or damaged, and completes it.
bool stream_reader_finish(struct stream_reader *reader, size_t bytes_left, struct error *err);

// After all that it has been fed, at the time of the last of that. It is then in the file.
bool stream_reader_mark(struct stream_reader *reader, const char *label, struct error *err);
