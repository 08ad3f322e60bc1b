#include "trace/tracker.h"

#include <assert.h>

void tracker_free(struct tracker *tracker) {
    array_free(&tracker->threads);
}

uint32_t tracker_add_thread(struct tracker *tracker, uint64_t tid) {
    uint32_t thread = builder_add_thread(tracker->builder, tid);
    array_extend(&tracker->threads, thread + (size_t)1);
    tracker->threads.items[thread] = (struct tracked_thread){0};
    return thread;
}

static void add_finding(struct tracker *tracker, enum note_kind kind, struct origin origin,
                        uint32_t heap, uint64_t address, uint64_t size) {
    if (tracker->has_lost_events)
        return;
    builder_add_note(tracker->builder, (struct note){.kind = kind,
                                                     .thread = origin.thread,
                                                     .stack = origin.stack,
                                                     .heap = heap,
                                                     .address = address,
                                                     .size = size});
}

static inline void end_block(struct tracker *tracker, const struct live_cursor *cursor,
                             struct origin origin, enum death_cause cause) {
    uint64_t after_last_birth = tracker->threads.items[origin.thread].after_last_birth;
    builder_add_death(
        tracker->builder, cursor,
        &(struct death){.stack = origin.stack,
                        .thread = origin.thread,
                        .cause = (uint8_t)cause,
                        .is_temporary = after_last_birth == cursor->block->birth + 1u});
}

// A new block has a live one's address.
__attribute__((cold)) static void make_way(struct tracker *tracker, struct origin origin,
                                           uint32_t heap, uint64_t address, uint64_t size) {
    struct live_cursor cursor = live_table_find(&tracker->builder->live, heap, address);
    assert(cursor.block);
    // A realloc that failed stays active while its thread is idle, so only the latest counts.
    struct pending_realloc *latest = NULL;
    uint32_t mover = 0;
    for (uint32_t thread = 0; thread < tracker->threads.count; thread++) {
        struct pending_realloc *pending = &tracker->threads.items[thread].realloc;
        if (pending->is_active && pending->old_address == address && pending->heap == heap &&
            pending->position > cursor.block->birth &&
            (!latest || pending->number > latest->number)) {
            latest = pending;
            mover = thread;
        }
    }
    if (latest) {
        latest->is_released = true;
        latest->old_block = *cursor.block;
        end_block(tracker, &cursor, (struct origin){mover, latest->stack, 0}, DEATH_BY_REALLOC);
        return;
    }
    add_finding(tracker, NOTE_DOUBLE_ALLOCATION, origin, heap, address, size);
    builder_add_death(tracker->builder, &cursor, &(struct death){.cause = DEATH_UNSEEN});
}

__attribute__((always_inline)) static inline void
begin_block(struct tracker *tracker, struct origin origin, uint32_t heap, struct new_block block) {
    struct builder *builder = tracker->builder;
    struct live_cursor cursor = live_table_find(&builder->live, heap, block.address);
    if (UNLIKELY(cursor.block)) {
        make_way(tracker, origin, heap, block.address, block.size);
        cursor = live_table_find(&builder->live, heap, block.address);
    }
    block.site = catalog_intern_site(builder->catalog, heap, origin.stack);
    block.thread = origin.thread;
    block.scope = origin.scope;
    tracker->threads.items[origin.thread].after_last_birth = builder_position(builder) + 1;
    builder_add_birth(builder, &cursor, &block);
}

void tracker_allocate(struct tracker *tracker, struct origin origin, uint32_t heap,
                      uint64_t address, uint64_t size) {
    // A realloc that failed says nothing more, so the thread's next call ends it.
    tracker->threads.items[origin.thread].realloc.is_active = false;
    begin_block(tracker, origin, heap, (struct new_block){.address = address, .size = size});
}

void tracker_free_block(struct tracker *tracker, struct origin origin, uint32_t heap,
                        uint64_t address) {
    tracker->threads.items[origin.thread].realloc.is_active = false;
    struct live_cursor cursor = live_table_find(&tracker->builder->live, heap, address);
    if (cursor.block)
        end_block(tracker, &cursor, origin, DEATH_BY_FREE);
    else if (tracker->has_lost_events)
        tracker->frees_of_lost_blocks++;
    else
        add_finding(tracker, NOTE_UNKNOWN_FREE, origin, heap, address, 0);
}

void tracker_reallocate_begin(struct tracker *tracker, struct origin origin, uint32_t heap,
                              uint64_t old_address) {
    tracker->threads.items[origin.thread].realloc =
        (struct pending_realloc){.is_active = true,
                                 .heap = heap,
                                 .stack = origin.stack,
                                 .old_address = old_address,
                                 .position = builder_position(tracker->builder),
                                 .number = ++tracker->reallocs_begun};
}

void tracker_reallocate(struct tracker *tracker, struct origin origin, uint32_t heap,
                        uint64_t old_address, uint64_t address, uint64_t size) {
    struct pending_realloc *pending = &tracker->threads.items[origin.thread].realloc;
    struct block old_block = {0};
    if (pending->is_released && pending->old_address == old_address && pending->heap == heap) {
        old_block = pending->old_block;
    } else {
        struct live_cursor cursor = live_table_find(&tracker->builder->live, heap, old_address);
        if (cursor.block) {
            old_block = *cursor.block;
            end_block(tracker, &cursor, origin, DEATH_BY_REALLOC);
        } else {
            add_finding(tracker, NOTE_UNKNOWN_FREE, origin, heap, old_address, 0);
        }
    }
    pending->is_active = pending->is_released = false;

    struct new_block block = {.address = address, .size = size, .is_from_realloc = true};
    if (old_block.site && size > old_block.size)
        block.growth = (uint8_t)min_u64(old_block.growth + 1u, BLOCK_MAX_GROWTH);
    begin_block(tracker, origin, heap, block);
}
