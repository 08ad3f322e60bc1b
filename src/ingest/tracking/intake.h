// What every source of events talks to: takes a program's calls in their true order, and passes
// them to the tracker and the builder.
//
// Calls about blocks wait in a short queue while the memory that they will touch is fetched.
// Before any other function here, or of the tracker or the builder, call intake_advance().
#pragma once

#include "ingest/tracking/tracker.h"

enum call_kind { CALL_ALLOCATE, CALL_FREE, CALL_REALLOCATE_BEGIN, CALL_REALLOCATE };

struct heap_call {
    enum call_kind kind;
    struct heap_id heap; // The catalog's.
    struct origin origin;
    uint64_t time_ns;
    uint64_t address, size, old_address;
};

enum { INTAKE_BATCH = 32 };

// Set the tracker's builder, which must have started; the rest starts as zeros.
struct intake {
    struct tracker tracker;
    struct heap_call batch[INTAKE_BATCH];
    size_t batch_count;
    // May be NULL. For a source that fills in some fields of its calls only as they leave the
    // queue.
    void (*complete_calls)(void *context);
    void *context;
    // The position and the time of the last range note, and how many notes share both.
    uint64_t last_range_position, last_range_ns, ranges_tied;
};

static inline struct builder *intake_builder(const struct intake *intake) {
    return intake->tracker.builder;
}

// Empties the queue.
void intake_settle(struct intake *intake);

static inline void intake_advance(struct intake *intake, uint64_t time_ns) {
    intake_settle(intake);
    builder_set_time(intake_builder(intake), time_ns);
}

// Fill in the call that this returns, and then pass it to intake_queue(). Unless the heap's
// addresses are offsets, address 0 means what it does to malloc, realloc and free.
static inline struct heap_call *intake_next_call(struct intake *intake) {
    return &intake->batch[intake->batch_count];
}

static inline void intake_queue(struct intake *intake, const struct heap_call *call) {
    __builtin_prefetch(
        live_table_home(&intake_builder(intake)->live, live_hash(call->heap, call->address)));
    if (++intake->batch_count == INTAKE_BATCH)
        intake_settle(intake);
}

// A note of the group NOTES_RANGES. A release needs no size. Fills in who made the call.
void intake_range(struct intake *intake, struct origin origin, struct note note);
void intake_mark(struct intake *intake, const char *name);
void intake_game_frame(struct intake *intake, uint64_t number);
