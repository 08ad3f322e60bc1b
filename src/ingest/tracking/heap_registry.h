// Follows a program's heaps by the numbers that it calls them, and gives each its id in the
// catalog.
//
// A heap's parent cannot change once anything refers to it. So one whose parent is to be inferred
// gets its id only at its first core or block. A new heap just like a destroyed one gets that one's
// id, so that making one for every frame or request does not grow the trace's tables.
#pragma once

#include "ingest/tracking/intake.h"

enum parent_rule { PARENT_IS_NONE, PARENT_IS_DECLARED, PARENT_IS_INFERRED };

struct heap_request {
    const char *name;
    uint32_t flags;
    enum parent_rule rule;
    uint64_t parent_number;
    bool is_older;  // Than the recording.
    bool is_unused; // Though older: the program's own code has had no block from it.
};

struct waiting_heap {
    uint64_t number;
    struct text_id name;
    uint32_t flags;
    struct stack_id stack;
    bool is_older, has_unseen_past;
};

// Set `intake`; the rest starts as zeros.
struct heap_registry {
    struct intake *intake;
    struct map ids;    // By number.
    struct map places; // By number: 1 + its index in `waiting`.
    ARRAY(struct waiting_heap) waiting;
    struct map destroyed;         // A hash of name, parent and flags -> the latest such id.
    heap_id_array next_destroyed; // By id: the one before it.
    struct heap_id unknown;
};

void heap_registry_free(struct heap_registry *heaps);

// The id of a heap that has one, or 0. Only this needs no intake_advance() first.
static inline struct heap_id heap_registry_peek(const struct heap_registry *heaps,
                                                uint64_t number) {
    return (struct heap_id){map_get(&heaps->ids, number)};
}

// Gives the heap its id if it is still waiting. 0 when there is no such heap.
struct heap_id heap_registry_find(struct heap_registry *heaps, uint64_t number);
// The heap that takes the blocks of those that do not exist.
struct heap_id heap_registry_unknown(struct heap_registry *heaps);
// For a call whose heap has no id yet. Returns false when it is not to be queued.
bool heap_registry_place_call(struct heap_registry *heaps, uint64_t number, struct heap_call *call);

void heap_registry_create(struct heap_registry *heaps, struct origin origin, uint64_t number,
                          struct heap_request request);
void heap_registry_destroy(struct heap_registry *heaps, struct origin origin, uint64_t number);
// `kind` is NOTE_CORE_ADD or NOTE_CORE_REMOVE.
void heap_registry_change_core(struct heap_registry *heaps, struct origin origin, uint64_t number,
                               enum note_kind kind, uint64_t address, uint64_t size);
void heap_registry_release(struct heap_registry *heaps, struct origin origin, uint64_t number,
                           uint64_t first, uint64_t last);
// At the end, so that heaps that were never used are listed too.
void heap_registry_finish(struct heap_registry *heaps);
