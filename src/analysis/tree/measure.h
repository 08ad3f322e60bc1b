// What a comparison or a profile weighs its stacks by.
#pragma once

#include "analysis/tree/tree.h"

enum measure {
    MEASURE_BYTES,       // Live at the moment.
    MEASURE_COUNT,       // Of those blocks.
    MEASURE_ALLOCATIONS, // Made until the moment.
    MEASURE_ALLOCATED,   // Their bytes.
    MEASURE_RSS,         // Resident bytes, which no selection of blocks gives.
    MEASURE_KINDS,
};

extern const char *const MEASURE_NAMES[MEASURE_KINDS + 1]; // Ends with NULL.

static inline bool measure_is_of_live(enum measure measure) {
    return measure == MEASURE_BYTES || measure == MEASURE_COUNT || measure == MEASURE_RSS;
}

static inline bool measure_is_in_bytes(enum measure measure) {
    return measure == MEASURE_BYTES || measure == MEASURE_ALLOCATED || measure == MEASURE_RSS;
}

static inline uint64_t measure_of(enum measure measure, struct amount amount) {
    return measure_is_in_bytes(measure) ? amount.bytes : amount.count;
}

static inline enum tree_order measure_order(enum measure measure) {
    return measure_is_in_bytes(measure) ? ORDER_BY_BYTES : ORDER_BY_COUNT;
}

// The selection's blocks that the measure takes at the position.
struct selection measure_selection(enum measure measure, struct selection selection,
                                   const struct trace *trace, uint64_t position);
