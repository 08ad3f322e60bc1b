// Packs a run's records, and gets them to a file or a collector. Failures are errno values.
//
// Each connection gets a whole recording. One that comes after a loss starts from the stream's
// state, with a gap for all that was missed.
#pragma once

#include "runtime/send/link.h"
#include "runtime/send/packer.h"
#include "runtime/send/raw_file.h"
#include "runtime/send/state/stream_state.h"

// Starts as zeros. Large, and touched only as far as needed.
struct delivery {
    bool is_remote;
    struct raw_file raw_file;
    struct link link;
    _Atomic uint32_t progress;
    atomic_int failure; // Once it is set, nothing more is delivered.

    bool is_flowing; // Records reach the file, or a connection.
    bool has_taken_records;
    uint32_t streams_begun;
    uint64_t missed_events;
    uint64_t latest_ns;
    const char *warning; // For each stream, or NULL.
    size_t run_bytes;
    uint64_t run[WIRE_MAX_WORDS]; // The fields of WIRE_RUN.
    struct packer packer;
    struct stream_state stream_state;
};

// `arguments` are each ended by a NUL.
void delivery_begin(struct delivery *delivery, struct wire_run run, const char *arguments,
                    size_t size_bytes, const char *warning);

// A ring's record. Returns false if it makes no sense.
bool delivery_take(struct delivery *delivery, uint32_t ring, uint64_t header,
                   const uint64_t *fields, uint64_t time_ns);
// One of the reader's own: its fields, and then a text unless that is NULL.
void delivery_put(struct delivery *delivery, enum wire_kind kind, const void *fields,
                  size_t size_bytes, const char *text, uint64_t time_ns);

// Follows the link, and returns whether a new stream has begun.
bool delivery_tend(struct delivery *delivery);
void delivery_write(struct delivery *delivery);
// Also waits until a collector has it.
int delivery_flush(struct delivery *delivery);

// Sends the file so far to the link's collector, deletes it, and goes on there. Meanwhile it calls
// `keep_up` to take more records. After a failure it goes on in the file.
int delivery_move_to_collector(struct delivery *delivery, void (*keep_up)(void *context),
                               void *context);
void delivery_close(struct delivery *delivery);
