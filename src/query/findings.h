// Misuse of a heap, each with the block that explains it.
//
// The recorder notes only that a call made no sense. What kind of mistake it was depends on the
// blocks that were, or had been, at that address, which one scan finds for all findings.
#pragma once

#include "query/selection.h"

// For a free, the later kinds are the better explanations.
enum finding_kind {
    FINDING_UNKNOWN_FREE,
    FINDING_INTERIOR_FREE,
    FINDING_DOUBLE_FREE,
    FINDING_WRONG_HEAP,
    FINDING_DOUBLE_ALLOCATION,
    FINDING_KIND_COUNT,
};

struct finding {
    enum finding_kind kind;
    struct note note;
    bool has_block;
    struct block_life life;
};

struct findings {
    ARRAY(struct finding) kept; // The first ones, in order.
    uint64_t total;
};

enum { FINDINGS_MOST_KEPT = 250000 };

// Those whose heap is listed (NULL for all) and that pass the selection's thread filter.
// Call findings_free() whatever this returns.
bool findings_make(struct findings *findings, const struct trace *trace, const bool *heaps,
                   const struct selection *selection, uint64_t limit, struct error *err);
void findings_free(struct findings *findings);

// As JSON names it, and as a phrase.
const char *finding_kind_name(enum finding_kind kind);
const char *finding_kind_phrase(enum finding_kind kind);
