// Tells the origins of a slice's calls apart, knowing nothing of any other slice. An origin is all
// that the calls from one place have in common: thread, scope, stack, heap and form. What each one
// is exactly is left to the ordered step, as a list of steps to take.
//
// A ring's stack may reach back before the slice, and its numbers may have been bound before it. So
// stacks are not looked up here. They are told apart by their number and how often that has been
// bound, or by a hash that starts from the ring and the depth below which nothing has changed.
#pragma once

#include "ingest/records/stack_memo.h"
#include "ingest/slices/address_table.h"
#include "ingest/slices/slice.h"

enum { ORIGIN_ID_BITS = 20, ORIGIN_NONE = (1 << ORIGIN_ID_BITS) - 1 };

// An origin's id, with its heap's place in `heap_numbers` above it.
struct found_origin {
    uint32_t bits;
};

static inline uint32_t found_origin_id(struct found_origin origin) {
    return origin.bits & ORIGIN_NONE;
}

static inline uint32_t found_origin_heap(struct found_origin origin) {
    return origin.bits >> ORIGIN_ID_BITS;
}

// A stretch of the slice in which one thread has one ring.
struct tenancy {
    uint32_t ring;
    bool is_inherited; // It began before the slice, so the next two are needs that must be checked.
    bool needs_thread;
    uint32_t needed_depth;
    uint64_t serial;     // Of its thread, unless it is inherited.
    uint32_t last_birth; // 1 + its place among the births, or 0.
    uint32_t any_origin; // Of its calls, or ORIGIN_NONE.
    // Its latest call, if that is the beginning of a realloc.
    bool is_reallocating;
    uint32_t realloc_origin, realloc_offset, realloc_number;
    uint64_t realloc_address;
};

enum step_kind {
    STEP_NOTICE,           // A record to interpret.
    STEP_CHANGE_STACK,     // Of the ring. Any origin has the result.
    STEP_BIND_NUMBER,      // The same change, whose result gets a number.
    STEP_NUMBERED_ORIGIN,  // An origin with a numbered stack.
    STEP_STACKLESS_ORIGIN, // An origin with none.
};

// What the ordered step does, beside the blocks. An origin gets its ring's thread and scope.
struct pairing_step {
    uint8_t kind; // enum step_kind
    uint16_t ring, number;
    uint16_t keep, frame_count; // The frames follow those of the step before.
    uint32_t origin;            // Or ORIGIN_NONE.
};

// One for each STEP_NOTICE.
struct slice_notice {
    const uint64_t *fields;
    uint64_t header, time_ns;
    uint32_t offset; // It comes after this many operations.
};

struct origin_source {
    uint16_t heap; // A place in `heap_numbers`.
    bool allocates;
};

struct ring_view {
    uint32_t tenancy; // 1 + its place, or 0 before the ring's first record.
    uint32_t context; // Changes with its thread and its scope, and never comes back.
    uint32_t first_recent;
    bool knows_depth;
    uint32_t base; // The frames below it are those from before the slice.
    uint32_t depth;
    uint32_t told;  // So many outer frames are unchanged since the last step that gave the stack.
    uint64_t scope; // A hash.
    u64_array frames;
    ARRAY(struct stack_hash) hashes; // At each depth, from `base` on.
};

// The header of a numbered call says all about its origin but the ring's context.
struct recent_origin {
    uint64_t header;
    uint32_t context;
    struct found_origin origin;
};

enum { RECENT_ORIGINS = 1 << 15 };

// A zeroed one is ready, and reuses its memory.
struct origins {
    struct paired_span *span;            // Gets the origins, with only their details.
    ARRAY(struct origin_source) sources; // By origin.
    u32_array heap_numbers;
    ARRAY(struct tenancy) tenancies;
    ARRAY(struct pairing_step) steps;
    ARRAY(struct slice_notice) notices;
    u64_array frames;

    // Only while it works.
    uint64_t code_changes;                // Each may give an address in a stack another meaning.
    uint32_t last_context, first_context; // The second is the slice's.
    ARRAY(struct ring_view) rings;
    struct map heap_places;
    struct map bindings;          // How often each tenancy has bound each number.
    struct stack_memo ids;        // 1 + each origin, by a hash of all that makes it.
    struct recent_origin *recent; // A cache in front of that.
};

void origins_free(struct origins *origins);
void origins_begin(struct origins *origins, struct paired_span *span);
// Leaves each ring's stack to the ordered step as it is at the slice's end.
void origins_end(struct origins *origins);

struct ring_view *origins_enter_ring(struct origins *origins, uint32_t index);

// It moves when another ring is first used.
static inline struct ring_view *origins_ring(struct origins *origins, uint32_t index) {
    return LIKELY(index < origins->rings.count && origins->rings.items[index].tenancy)
               ? &origins->rings.items[index]
               : origins_enter_ring(origins, index);
}

static inline struct tenancy *origins_tenancy(const struct origins *origins,
                                              const struct ring_view *ring) {
    return &origins->tenancies.items[ring->tenancy - 1];
}

// Where a header would be. An interpreter allocates and frees with the same stack, and a realloc
// begins and ends with the same, so each number has two places.
static inline size_t origins_recent_place(uint32_t first_recent, uint64_t header) {
    _Static_assert(WIRE_ALLOCATE % 2 != WIRE_FREE % 2 &&
                       WIRE_REALLOCATE_BEGIN % 2 != WIRE_REALLOCATE % 2,
                   "the lowest bit tells them apart");
    return (first_recent + 2 * wire_header_keep(header) + header % 2) % RECENT_ORIGINS;
}

// These three take records that have their fields.

// Of a heap call. ORIGIN_NONE if its stack makes no sense, or the slice has too many origins or
// heaps.
struct found_origin origins_find(struct origins *origins, struct ring_view *ring, uint64_t header,
                                 const uint64_t *fields);
// A record that only changes the ring's stacks. False if it makes no sense.
bool origins_take_stack(struct origins *origins, struct ring_view *ring, uint64_t header,
                        const uint64_t *fields);
// Any other record.
void origins_take_notice(struct origins *origins, struct ring_view *ring,
                         struct slice_notice notice);
