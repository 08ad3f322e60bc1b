#include "ingest/tracking/intake.h"

// Returns false when the call does nothing.
__attribute__((cold)) static bool read_null_addresses(const struct catalog *catalog,
                                                      struct heap_call *call) {
    if (catalog->heaps.items[call->heap].flags & HEAP_IS_OFFSETS)
        return true;
    if (call->kind == CALL_REALLOCATE && !call->old_address) {
        call->kind = CALL_ALLOCATE;
    } else if (call->kind == CALL_REALLOCATE && !call->size) {
        call->kind = CALL_FREE;
        call->address = call->old_address;
    }
    return call->address != 0;
}

// By now the slots that intake_queue() asked for have come, and tell where the blocks are.
__attribute__((always_inline)) static inline void fetch_blocks(const struct intake *intake) {
    const struct builder *builder = intake_builder(intake);
    const u32_array *sites = &builder->catalog->last_site_of_stack;
    for (size_t i = 0; i < intake->batch_count; i++) {
        const struct heap_call *call = &intake->batch[i];
        const struct block *block = live_table_guess(&builder->live, call->heap, call->address);
        // Without a branch, which would be mispredicted: it is harmless to fetch from nowhere.
        __builtin_prefetch(block);
        __builtin_prefetch((const void *)((uintptr_t)block + sizeof *block - 1));
        __builtin_prefetch(
            (const void *)((uintptr_t)sites->items + call->origin.stack * sizeof *sites->items));
    }
}

void intake_settle(struct intake *intake) {
    struct tracker *tracker = &intake->tracker;
    if (intake->complete_calls)
        intake->complete_calls(intake->context);
    fetch_blocks(intake);
    for (size_t i = 0; i < intake->batch_count; i++) {
        struct heap_call *call = &intake->batch[i];
        builder_set_time(tracker->builder, call->time_ns);
        if (UNLIKELY(!call->address || (!call->old_address & (call->kind == CALL_REALLOCATE))) &&
            !read_null_addresses(tracker->builder->catalog, call))
            continue;
        if (call->kind == CALL_ALLOCATE)
            tracker_allocate(tracker, call->origin, call->heap, call->address, call->size);
        else if (call->kind == CALL_FREE)
            tracker_free_block(tracker, call->origin, call->heap, call->address);
        else if (call->kind == CALL_REALLOCATE)
            tracker_reallocate(tracker, call->origin, call->heap, call->old_address, call->address,
                               call->size);
        else
            tracker_reallocate_begin(tracker, call->origin, call->heap, call->address);
    }
    intake->batch_count = 0;
}

static uint64_t ranges_tied_now(const struct intake *intake) {
    const struct builder *builder = intake_builder(intake);
    bool is_tied = intake->last_range.position == builder_position(builder) &&
                   intake->last_range.time_ns == builder->span.now_ns;
    return is_tied ? intake->ranges_tied : 0;
}

// Returns whether the note stands.
static bool check_reservation(struct intake *intake, struct origin origin, struct note *note) {
    const struct range_map *reservations = &intake_builder(intake)->standing.ranges.reservations;
    const struct range *found = range_map_after(reservations, note->address);
    struct note finding = {.address = note->address, .size = note->size};
    if (note->kind == NOTE_RESERVE && found &&
        found->start < add_saturating(note->address, note->size)) {
        finding.kind = NOTE_DOUBLE_RESERVATION;
        tracker_add_finding(&intake->tracker, origin, finding);
    } else if (note->kind == NOTE_RELEASE && (!found || found->start != note->address)) {
        finding.kind = NOTE_UNKNOWN_RELEASE;
        tracker_add_finding(&intake->tracker, origin, finding);
        return false;
    } else if (note->kind == NOTE_RELEASE) {
        note->size = found->end - found->start;
    }
    return true;
}

void intake_range(struct intake *intake, struct origin origin, struct note note) {
    struct builder *builder = intake_builder(intake);
    if (!check_reservation(intake, origin, &note))
        return;
    intake->ranges_tied = ranges_tied_now(intake) + 1;
    intake->last_range.position = builder_position(builder);
    intake->last_range.time_ns = builder->span.now_ns;
    note.thread = origin.thread;
    note.stack = origin.stack;
    builder_add_note(builder, note);
}

void intake_moment(struct intake *intake, struct note note) {
    note.size = ranges_tied_now(intake);
    builder_add_note(intake_builder(intake), note);
}
