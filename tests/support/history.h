// What a trace of a run should say, worked out by replaying its log in the plainest way. It uses
// none of the code under test. Ids are the cast's and the run's.
#pragma once

#include "support/run.h"
#include "trace/model/note.h"

struct plain_death {
    uint64_t position, time_ns;
    uint32_t stack, thread;
    enum death_cause cause;
    bool is_temporary;
};

// Of any kind. The members that a kind has no use for are 0.
struct plain_note {
    enum note_kind kind;
    uint64_t position, time_ns;
    uint32_t thread, stack, heap;
    uint64_t address, size;
    uint64_t game_frame, lost_events;
    const char *text;
};

struct plain_block {
    uint32_t heap, stack, scope, thread;
    uint64_t address, size;
    uint64_t birth, birth_ns;
    bool is_from_realloc;
    uint64_t growth;
    struct plain_death
        death; // For a block that never dies: POSITION_NEVER and the time of the end.
};

struct plain_operation {
    const struct plain_block *block;
    bool is_death;
    uint64_t time_ns;
};

struct history {
    const struct run *run;
    struct interval positions;
    uint64_t start_ns, end_ns;
    ARRAY(struct plain_block) blocks;         // In order of birth.
    ARRAY(struct plain_operation) operations; // The first is at positions.from.
    ARRAY(struct plain_note) notes;
    uint64_t events_lost_earlier;
    bool has_earlier_gap;
};

void history_replay(struct history *history, const struct run *run);

struct history_bounds {
    struct interval positions;
    struct interval notes; // Indices.
    uint64_t start_ns, end_ns;
};

// What a trace of only a part of the run should say.
void history_take_part(struct history *part, const struct history *whole,
                       struct history_bounds bounds);
void history_free(struct history *history);

static inline bool plain_is_live_at(const struct plain_block *block, uint64_t position) {
    return block->birth < position && block->death.position >= position;
}

static inline bool plain_is_event(const struct plain_operation *operation) {
    return !operation->is_death || operation->block->death.cause == DEATH_BY_FREE;
}

// Whether the block has a byte from `first` to `last`. One of no bytes holds its address.
static inline bool plain_overlaps(const struct plain_block *block, uint64_t first, uint64_t last) {
    return block->address <= last &&
           (block->address >= first || first - block->address < block->size);
}

// The first moment of the maximum of the total of a set of heaps.
struct peak history_peak(const struct history *history, unsigned heaps);
// The position just after an event, counting from 1; the start for 0.
uint64_t history_after_event(const struct history *history, uint64_t number);
uint64_t history_event_count(const struct history *history);
