// Records one process image: drains its pool into a trace, and states what was lost.
#pragma once

#include "ingest/records/interpreter.h"
#include "record/linux/image/pool_host.h"
#include "record/linux/image/process_watch.h"
#include "record/linux/image/rss_thread.h"
#include "wire/merge.h"

struct recording_options {
    uint64_t keep_bytes;
    struct symbol_places places;
};

// Large, and touched only as far as needed. It must start as zeros.
struct recording {
    struct pool_host *host;
    struct stamp_clock *clock;
    struct catalog *catalog;
    struct builder builder;
    struct resolver *resolver;
    struct sample_thread *samples;
    struct interpreter interpreter;
    uint64_t flushed_at_ns;
    uint64_t events_lost;
    uint32_t snapshots_answered;
    bool is_late, is_over;
    const char *stop_reason; // NULL while it goes on.
    uint64_t stopped_at_ns;
    struct merge merge;
};

// All of it is borrowed.
struct recording_start {
    struct pool_host *host;
    struct stamp_clock *clock;
    struct catalog *catalog;
    struct output_file *file;
    pid_t pid;
    struct recording_options options;
    struct inheritance *inheritance; // NULL unless it was forked.
    bool is_late;                    // It has blocks that will never be seen.
};

// Call recording_free() whatever this returns.
bool recording_start(struct recording *recording, const struct recording_start *start,
                     struct error *err);
void recording_free(struct recording *recording);

// Takes what the program has published, and says how many records that was.
bool recording_poll(struct recording *recording, uint64_t *records, struct error *err);
// Takes all that it has published so far.
void recording_catch_up(struct recording *recording);
bool recording_set_paused(struct recording *recording, bool is_paused);
// Adds a mark after all that the program has done so far, and returns whether it is in the file.
bool recording_mark(struct recording *recording, const char *label);
// The trace says so if this fails.
bool recording_snapshot(struct recording *recording, struct error *err);
// Once the image has ended, or its pool is closed; and then to note how it ended.
void recording_take_rest(struct recording *recording, struct image_ending ending);
void recording_end(struct recording *recording);
