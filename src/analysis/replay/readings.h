// A run's RSS readings, each split into malloc's pages, which a replay makes anew, and the rest:
// code, stacks, globals and the program's own mappings, which it takes as they were.
#pragma once

#include "analysis/replay/calls.h"
#include "trace/model/range_state.h"

struct split_reading {
    uint64_t number; // Among all of the trace's, from 1.
    uint64_t time_ns;
    uint64_t bytes;       // Without the tracer's own.
    uint64_t other_bytes; // Those of them that are not malloc's.
};

typedef ARRAY(struct split_reading) split_reading_array;

enum { KNOWN_PAGE_COUNT = 4096 };

// Set `trace`; the rest starts as zeros.
struct reading_splitter {
    const struct trace *trace;
    // Of a long run, only the highest in each short stretch, and the last.
    split_reading_array readings;
    bool has_seen_thread_arena; // One of glibc's.

    struct range_state ranges;
    struct range_map malloc_pages;          // Those that have held a block.
    uint64_t known_pages[KNOWN_PAGE_COUNT]; // A cache of them: 1 + a page's number.
    struct split_reading last;
};

void reading_splitter_free(struct reading_splitter *splitter);

void reading_splitter_add_block(struct reading_splitter *splitter, const struct heap_call *call);
void reading_splitter_add_note(struct reading_splitter *splitter, const struct note *note);
void reading_splitter_end(struct reading_splitter *splitter);

// What was not malloc's at a time, going straight from each reading to the next.
uint64_t readings_other_bytes_at(const split_reading_array *readings, uint64_t time_ns);
