// Pairs a slice's frees with its blocks, knowing nothing of any other slice, so on any thread.
//
// Most blocks die in the slice of their birth, and most calls come from where an earlier one did.
// What is left for the step that runs in order (ordering.h) is the blocks that cross an edge of the
// slice, each distinct origin once (origins.h), and the records that are not calls.
//
// It takes the slice to be *plain*: every free ends a live block in its form, every new block has
// an address that is not live, and no other record ends blocks or looks at them. It gives up where
// it sees that this is not so, and leaves to the ordered step what it cannot see. The tracker then
// takes the slice call by call.
#pragma once

#include "ingest/slices/origins.h"
#include "ingest/slices/slice_reader.h"

enum { PAIRING_TICK_NS = 1000 };

// A realloc that may have made a block larger, whose growth is known only outside the slice.
struct open_growth {
    uint32_t birth;
    uint32_t old_place; // Among the deaths of older blocks, or else among the births.
    bool is_old_older;
};

// Operations on one heap that follow each other: first the deaths of older blocks, whose sizes only
// the ordered step knows, and then others. That step finds the exact peaks from these alone.
struct level_run {
    int64_t change_bytes; // By those others.
    int64_t rise_bytes;   // The most that they had added at any moment, or 0.
    uint32_t peak_end;    // The offset after the first operation with that.
    uint32_t older_deaths;
    uint32_t heap;
};

// An operation waits in a short queue while its slot in the table is fetched.
struct queued_operation {
    uint64_t address, size;
    // Its record's. Of a realloc's two operations, the death has WIRE_REALLOCATE_BEGIN as its kind.
    uint64_t header;
    struct address_key key;
    struct found_origin origin;
    uint32_t last_birth; // Its tenancy's, before it.
};

enum { PAIRING_QUEUE_OPERATIONS = 64 };

// A zeroed one is ready, and reuses its memory.
struct pairing {
    // Of an origin, only the details are set, and the older blocks are left out. The death of one
    // counts as temporary if its thread has allocated nothing in the slice before.
    struct paired_span span;
    struct origins origins;
    uint64_t last_tick;
    size_t free_count, reallocs_begun;
    ARRAY(struct level_run) level_runs;
    live_key_array older_keys, survivor_keys; // In the order of the span's lists.
    live_key_array used_keys; // The addresses that were first used by a block that has died again.
    ARRAY(struct open_growth) open_growths;

    // Only while it works.
    size_t most_operations;
    bool has_tick;
    uint32_t births_queued; // Since the slice began.
    size_t realloc_count;
    struct level_run level_run;
    u32_array first_users; // Places of the births for `used_keys`.
    struct address_table addresses;
    struct slice_reader reader;
    size_t queued_count;
    // A realloc's two operations are queued together.
    struct queued_operation queue[PAIRING_QUEUE_OPERATIONS + 1];
};

void pairing_free(struct pairing *pairing);

// Whether a slice with records of these kinds can be plain.
bool pairing_allows_kinds(uint64_t kinds);

// False if the slice is not plain, or has no operations, or more than `most_operations`. The result
// borrows the slice.
bool pairing_run(struct pairing *pairing, const struct slice *slice, size_t most_operations);
