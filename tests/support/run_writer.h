// Plays a run's calls through the tracker and the builder into a trace file, as a recorder would.
#pragma once

#include "ingest/tracking/tracker.h"
#include "support/run.h"

// It points into itself, so it stays where it is.
struct run_writer {
    const struct run *run;
    struct catalog catalog;
    struct output_file file;
    struct builder builder;
    struct tracker tracker;
    // The catalog's ids, by the cast's and the run's.
    struct heap_id heaps[CAST_HEAPS];
    struct frame_id frames[CAST_FRAMES];
    struct stack_id stacks[CAST_STACKS];
    struct scope_id scopes[CAST_SCOPES];
    thread_id_array threads;
    uint64_t frame_number, gap_number;
};

enum { RUN_STARTED_SECONDS = 1700000000 };

void run_writer_begin(struct run_writer *writer, const struct run *run, const char *path,
                      uint64_t keep_bytes);
void run_writer_play(struct run_writer *writer, const struct logged_call *call);
// Completes the file and frees the writer.
void run_writer_finish(struct run_writer *writer);

// All three.
void run_write(const struct run *run, const char *path);
