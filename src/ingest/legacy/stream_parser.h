// Turns a legacy stream's bytes into batches of events. It shares nothing with the trace that is
// being built, so the two can work on different threads.
#pragma once

#include "ingest/legacy/events.h"
#include "ingest/legacy/known_stacks.h"

// Its events' texts and stacks are numbers from 1, in the order in which the batches define them.
struct legacy_batch {
    ARRAY(struct legacy_event) events;
    text_array texts; // They last as long as the parser.
    u64_array frames;
};

void legacy_batch_free(struct legacy_batch *batch);

// A zeroed one is at the start of a stream.
struct stream_parser {
    struct legacy_batch *batch;
    struct strings distinct_texts;
    struct known_stacks known_stacks;
    uint32_t stack_count;
    u32_array texts, stacks; // Numbers, by the stream's index.
    legacy_module_array modules;
    struct legacy_run run;
    bool has_begun, has_ended;
    const char *flaw;   // NULL unless it has met one.
    size_t flaw_offset; // In the bytes of that call.
};

void stream_parser_free(struct stream_parser *stream);

// Adds up to `most` whole events to the batch, and returns how many bytes they took.
size_t stream_parser_run(struct stream_parser *stream, struct cursor bytes, size_t most,
                         struct legacy_batch *batch);
