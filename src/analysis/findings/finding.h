// A finding: a misuse of a heap, a failed allocation or a crash, with the block that explains it.
#pragma once

#include "trace/model/model.h"

enum finding_kind {
    // For a free, the later of these are the better explanations.
    FINDING_UNKNOWN_FREE,
    FINDING_INTERIOR_FREE,
    FINDING_DOUBLE_FREE,
    FINDING_WRONG_HEAP,

    FINDING_DOUBLE_ALLOCATION,
    FINDING_OVERLAP,
    FINDING_OUTSIDE_CORES,
    FINDING_DESTROYED_WITH_BLOCKS,
    FINDING_UNKNOWN_HEAP,
    FINDING_DOUBLE_RESERVATION,
    FINDING_UNKNOWN_RELEASE,
    FINDING_MISMATCHED_FREE,
    FINDING_FAILED_ALLOCATION,
    FINDING_CRASH,
    FINDING_KIND_COUNT,
};

// The state of a heap as an allocation failed in it.
struct shortage {
    bool is_known;
    struct amount live;
    struct site_id largest_site; // None if nothing was live.
    uint64_t largest_site_bytes;
    // Of its cores. All are 0 if it has none.
    uint64_t capacity, free_bytes, largest_free;
};

struct finding {
    enum finding_kind kind;

    // The call that made no sense.
    uint64_t position, time_ns;
    struct thread_id thread;
    struct stack_id stack;
    struct heap_id heap; // None for the kinds that concern no heap that exists.
    uint64_t address;
    uint64_t size; // 0 for a free.

    bool is_heap_older;        // Than the recording. Only for a free.
    struct amount left_behind; // For FINDING_DESTROYED_WITH_BLOCKS.
    uint64_t heap_number;      // For FINDING_UNKNOWN_HEAP: as the program passed it.

    enum call_form made_form, freed_form; // For FINDING_MISMATCHED_FREE.
    bool is_survived;                     // These two for FINDING_FAILED_ALLOCATION.
    struct shortage shortage;
    const struct crash *crash; // For FINDING_CRASH. Borrowed from the list.

    // The block that explains it is looked for at this address, and at `position`.
    uint64_t block_address;
    bool has_block;
    struct block_life life;
};

typedef ARRAY(struct finding) finding_array;

// As JSON names it, and as a phrase.
const char *finding_kind_name(enum finding_kind kind);
const char *finding_kind_phrase(enum finding_kind kind);
