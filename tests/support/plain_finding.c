#include "support/plain_finding.h"

// FINDING_UNKNOWN_FREE when the block explains nothing.
static enum finding_kind explanation(const struct plain_note *note,
                                     const struct plain_block *block) {
    bool is_live = plain_is_live_at(block, note->position);
    bool is_same_heap = block->heap == note->heap, is_start = block->address == note->address;
    if (note->kind == NOTE_DOUBLE_ALLOCATION)
        return is_live && is_same_heap && is_start ? FINDING_DOUBLE_ALLOCATION
                                                   : FINDING_UNKNOWN_FREE;
    if (is_live && is_start && !cast_heap_lies_in(note->heap, block->heap))
        return FINDING_WRONG_HEAP;
    if (is_same_heap && is_start && block->death.position < note->position)
        return FINDING_DOUBLE_FREE;
    if (is_same_heap && is_live && plain_overlaps(block, note->address, note->address))
        return FINDING_INTERIOR_FREE;
    return FINDING_UNKNOWN_FREE;
}

// The best kind of explanation, and of that kind the youngest block.
struct plain_finding plain_finding_explain(const struct history *history,
                                           const struct plain_note *note) {
    struct plain_finding best = {FINDING_UNKNOWN_FREE};
    array_each (block, &history->blocks) {
        enum finding_kind kind = explanation(note, block);
        if (kind != FINDING_UNKNOWN_FREE && kind >= best.kind)
            best = (struct plain_finding){kind, block};
    }
    if (note->kind == NOTE_DOUBLE_ALLOCATION)
        best.kind = FINDING_DOUBLE_ALLOCATION;
    return best;
}
