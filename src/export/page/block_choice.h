// Chooses the blocks that a page holds: those that the export's filters and times select, or fewer
// if those are too many.
#pragma once

#include "export/export.h"

// How a lack begins that comes from the size of the page, and not from its filters.
#define TO_STAY_SMALL "to stay small, "

enum choice_kind {
    CHOICE_OF_ALL,
    // All that are live at the main moments, and of the others those that weigh most on the
    // timeline. The main moments are the period's end and peak, --at and the last snapshot.
    CHOICE_OF_LASTING,
    CHOICE_OF_SAMPLE,
};

struct block_choice {
    enum choice_kind kind;
    u64_array births; // In order.
    bool *heaps;      // By id: whether one of the blocks is in it.
    bool *sites;      // Likewise.
    uint64_t selected_count;

    // For CHOICE_OF_LASTING.
    bool is_exact_at_marks;
    uint64_t mean_bytes_left_out; // Over the period.
    // For CHOICE_OF_SAMPLE.
    uint64_t sample_bytes;
};

// Either all the blocks; or the lasting ones, where those of the main moments fit, and a sample.
struct block_choices {
    struct block_choice items[2];
    size_t count;
};

struct choice_terms {
    uint64_t most_blocks;      // In all the choices together. A sample has about its share.
    const u64_array *evidence; // Births, in order, that count as live at a main moment.
};

// Call block_choices_free() whatever this returns.
bool block_choices_make(struct block_choices *choices, const struct export *export,
                        struct choice_terms terms, struct error *err);
void block_choices_free(struct block_choices *choices);

// The last one of the export's period, or NULL.
const struct snapshot_entry *export_last_snapshot(const struct export *export);
