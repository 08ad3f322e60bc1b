// What the notes about address ranges add up to: cores, mappings, reservations and resident pages.
// A zeroed state is empty.
#pragma once

#include "base/containers/map.h"
#include "base/containers/range_map.h"
#include "base/containers/string_table.h"
#include "trace/model/note.h"

struct rss_reading {
    bool is_taken;
    uint64_t position, time_ns;
    uint64_t resident_bytes;
};

struct range_state {
    ARRAY(struct range_map) cores; // By heap.
    struct range_map mappings, reservations, committed;
    struct range_map resident; // Tags are enum residence.
    struct range_map arenas;   // Tags are those of struct arena_note.
    struct strings names;      // Of reservations.
    struct rss_reading last_reading;
};

// The tag of a core, a mapping or a reservation has the stack that made it in its high half. The
// low half holds a mapping's thread and its enum mapping, or a reservation's name.
static inline struct stack_id range_stack(const struct range *range) {
    return (struct stack_id){(uint32_t)(range->tag >> 32)};
}

static inline enum mapping range_mapping(const struct range *range) {
    return (enum mapping)(range->tag % MAPPING_COUNT);
}

static inline struct thread_id range_mapping_thread(const struct range *range) {
    return (struct thread_id){(uint32_t)range->tag / MAPPING_COUNT};
}

static inline const char *range_reservation_name(const struct range_state *state,
                                                 const struct range *range) {
    return strings_get(&state->names, (uint32_t)range->tag);
}

void range_state_free(struct range_state *state);

// Passes over notes of other kinds.
void range_state_apply(struct range_state *state, const struct note *note);

const struct range_map *range_state_cores(const struct range_state *state, struct heap_id heap);

// Notes that would build the same state, but for its threads.
void range_state_each(const struct range_state *state,
                      void (*visit)(void *context, const struct note *note), void *context);
