// Pairs a slice's frees with its blocks, knowing nothing of any other slice, so on any thread.
//
// Most blocks die in the slice of their birth, and most calls come from where an earlier one did.
// What is left for the step that runs in order (ordering.h) is the blocks that cross an edge of the
// slice, each distinct origin once, and the records that are not calls.
//
// It takes the slice to be *plain*: every free ends a live block in its form, every new block has
// an address that is not live, and no other record ends blocks or looks at them. It gives up where
// it sees that this is not so, and leaves to the ordered step what it cannot see. The tracker then
// takes the slice call by call.
//
// A ring's stack may reach back before the slice, so stacks are not looked up here. They are told
// apart by a hash that starts from the ring and the depth below which nothing has changed.
#pragma once

#include "ingest/records/stack_memo.h"
#include "ingest/slices/address_table.h"
#include "ingest/slices/slice_reader.h"
#include "trace/write/paired_span.h"

enum { PAIRING_TICK_NS = 1000 };
enum { PAIRING_NO_ORIGIN = INT32_MAX };

// A stretch of the slice in which one thread has one ring.
struct tenancy {
    uint32_t ring;
    bool is_inherited; // It began before the slice, so the next two are needs that must be checked.
    bool needs_thread;
    uint32_t needed_depth;
    uint64_t serial;     // Of its thread, unless it is inherited.
    uint32_t last_birth; // 1 + its place among the births, or 0.
    uint32_t any_origin; // Of its calls, or PAIRING_NO_ORIGIN.
    // Its latest call, if that is the beginning of a realloc.
    bool is_reallocating;
    uint32_t realloc_origin, realloc_offset, realloc_number;
    uint64_t realloc_address;
};

// What the ordered step does, beside the blocks.
struct pairing_step {
    uint32_t ring;
    // A record to interpret after this many operations, or NULL.
    const uint64_t *fields;
    uint64_t header, time_ns;
    uint32_t offset;
    // Otherwise: a change of the ring's stack, if it has one, and an origin that is now the ring's.
    bool has_stack;
    uint32_t keep, first_frame, frame_count;
    uint32_t origin;
    // The changed stack gets this number, or the origin has the stack with it.
    bool is_numbered;
    uint32_t number;
};

struct origin_source {
    uint16_t heap; // A place in `heap_numbers`.
    bool allocates;
};

struct used_address {
    uint64_t address;
    uint32_t origin;
};

// A realloc that may have made a block larger, whose growth is known only outside the slice.
struct open_growth {
    uint32_t birth;
    uint32_t old_place; // Among the deaths of older blocks, or else among the births.
    bool is_old_older;
};

struct ring_view {
    uint32_t tenancy; // 1 + its place, or 0 before the ring's first record.
    bool knows_depth;
    uint32_t base; // The frames below it are those from before the slice.
    uint32_t depth;
    uint32_t frame_count; // Of `frames`, which lags behind by the calls in the queue.
    uint32_t told;  // So many outer frames are unchanged since the last step that gave the stack.
    uint64_t scope; // A hash.
    u64_array frames;
    ARRAY(struct stack_hash) hashes; // At each depth, from `base` on.
    u32_array bindings;              // How often each number has been bound.
};

// A call waits in a short queue while its slots in the two tables are fetched.
struct queued_call {
    struct stack_hash origin_key;
    struct ring_view *ring;
    const uint64_t *fields;
    uint64_t header;
    uint32_t tick; // From the span's first.
};

enum { PAIRING_QUEUE_CALLS = 32 };

// A zeroed one is ready, and reuses its memory.
struct pairing {
    // Of an origin, only the details are set. Of an older block, only the address is; its death
    // counts as temporary if its thread has allocated nothing in the slice before.
    struct paired_span span;
    uint64_t last_tick;
    size_t free_count, reallocs_begun;
    ARRAY(struct origin_source) sources; // By origin.
    u32_array heap_numbers;
    // By offset. The change is 0 for the death of an older block.
    u64_array byte_changes;
    ARRAY(uint16_t) changed_heaps;
    // The addresses that were first used by a block that has died again.
    ARRAY(struct used_address) used_addresses;
    ARRAY(struct open_growth) open_growths;
    ARRAY(struct tenancy) tenancies;
    ARRAY(struct pairing_step) steps;
    u64_array frames;

    // Only while it works.
    size_t most_operations;
    bool has_tick;
    uint64_t code_changes; // Each may give an address in a stack another meaning.
    ARRAY(struct ring_view) rings;
    struct map heap_places;
    struct stack_memo origin_ids; // 1 + each.
    struct address_table addresses;
    struct slice_reader reader;
    size_t queued_count;
    struct queued_call queue[PAIRING_QUEUE_CALLS];
};

void pairing_free(struct pairing *pairing);

// Whether a slice with records of these kinds can be plain.
bool pairing_allows_kinds(uint64_t kinds);

// False if the slice is not plain, or has no operations, or more than `most_operations`. The result
// borrows the slice.
bool pairing_run(struct pairing *pairing, const struct slice *slice, size_t most_operations);
