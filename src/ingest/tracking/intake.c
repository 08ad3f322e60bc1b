#include "ingest/tracking/intake.h"

// Returns false when there is no more to do for the call.
__attribute__((cold)) static bool read_null_addresses(struct tracker *tracker,
                                                      struct heap_call *call) {
    if (catalog_heap(tracker->builder->catalog, call->heap)->flags & HEAP_IS_OFFSETS)
        return true;
    if (call->kind == CALL_REALLOCATE && !call->old_address) {
        call->kind = CALL_ALLOCATE;
    } else if (call->kind == CALL_REALLOCATE && !call->size) {
        call->kind = CALL_FREE;
        call->address = call->old_address;
    }
    if (!call->address && call->size &&
        (call->kind == CALL_ALLOCATE || call->kind == CALL_REALLOCATE))
        tracker_fail(tracker, call->origin, call->heap, call->old_address, call->size);
    return call->address != 0;
}

// By now the slots that intake_queue() asked for have come, and tell where the blocks are.
__attribute__((always_inline)) static inline void fetch_blocks(const struct intake *intake) {
    const struct builder *builder = intake_builder(intake);
    const site_id_array *sites = &builder->catalog->last_site_of_stack;
    for (size_t i = 0; i < intake->batch_count; i++) {
        const struct heap_call *call = &intake->batch[i];
        const struct block *block =
            live_table_guess(&builder->live, live_hash(call->heap, call->address));
        // Without a branch, which would be mispredicted: it is harmless to fetch from nowhere.
        __builtin_prefetch(block);
        __builtin_prefetch((const void *)((uintptr_t)block + sizeof *block - 1));
        __builtin_prefetch((const void *)((uintptr_t)sites->items +
                                          call->origin.stack.value * sizeof *sites->items));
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
            !read_null_addresses(tracker, call))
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
    bool is_tied = intake->last_range_position == builder_position(builder) &&
                   intake->last_range_ns == builder->span.now_ns;
    return is_tied ? intake->ranges_tied : 0;
}

static const struct range_map *reservations_of(const struct intake *intake) {
    return &intake_builder(intake)->live_state.ranges.reservations;
}

static void check_reservation(struct intake *intake, struct origin origin,
                              struct reservation_note made) {
    const struct range *next = range_map_after(reservations_of(intake), made.address);
    if (next && next->start < add_saturating(made.address, made.size))
        tracker_add_finding(&intake->tracker, origin,
                            (struct note){.kind = NOTE_DOUBLE_RESERVATION,
                                          .range = {.address = made.address, .size = made.size}});
}

// Gives the release the size of its reservation. Returns false when there is none.
static bool measure_release(struct intake *intake, struct origin origin,
                            struct range_note *released) {
    const struct range *found = range_map_after(reservations_of(intake), released->address);
    if (!found || found->start != released->address) {
        tracker_add_finding(&intake->tracker, origin,
                            (struct note){.kind = NOTE_UNKNOWN_RELEASE, .range = *released});
        return false;
    }
    released->size = found->end - found->start;
    return true;
}

void intake_range(struct intake *intake, struct origin origin, struct note note) {
    struct builder *builder = intake_builder(intake);
    if (note.kind == NOTE_RESERVE)
        check_reservation(intake, origin, note.reservation);
    if (note.kind == NOTE_RELEASE && !measure_release(intake, origin, &note.range))
        return;
    intake->ranges_tied = ranges_tied_now(intake) + 1;
    intake->last_range_position = builder_position(builder);
    intake->last_range_ns = builder->span.now_ns;
    note.thread = origin.thread;
    note.stack = origin.stack;
    builder_add_note(builder, note);
    if (note.kind == NOTE_RSS_READING)
        outside_heaps_update(&intake->tracker.outside_heaps, builder,
                             intake->tracker.has_unseen_past ||
                                 builder->catalog->properties[PROPERTY_FORKED_AT].number);
}

void intake_mark(struct intake *intake, const char *name) {
    struct mark_note mark = {.name = name, .ranges_tied = ranges_tied_now(intake)};
    builder_add_note(intake_builder(intake), (struct note){.kind = NOTE_MARK, .mark = mark});
}

void intake_game_frame(struct intake *intake, uint64_t number) {
    struct game_frame_note game_frame = {.number = number, .ranges_tied = ranges_tied_now(intake)};
    builder_add_note(intake_builder(intake),
                     (struct note){.kind = NOTE_GAME_FRAME, .game_frame = game_frame});
}
