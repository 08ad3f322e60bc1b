#include "ingest/tracking/tracker.h"
#include "trace/write/builder_operations.h"

#include <assert.h>

static const char MISSED_FREES[] =
    "some calls of free were missed, so blocks may only seem to be live: the program took its address before the recording began; start it with `memtrace record -- PROGRAM`";

static const char MISSED_ALLOCATIONS[] =
    "some calls of malloc seem to have been missed: the program took its address before the recording began; start it with `memtrace record -- PROGRAM`";

void tracker_free(struct tracker *tracker) {
    array_free(&tracker->threads);
    array_each (heap, &tracker->heaps)
        address_list_free(&heap->list);
    array_free(&tracker->heaps);
    containers_free(&tracker->containers);
    array_free(&tracker->released);
    map_free(&tracker->older_frees);
    outside_heaps_free(&tracker->outside_heaps);
    hooked_blocks_free(&tracker->hooked);
}

struct thread_id tracker_add_thread(struct tracker *tracker, uint64_t tid) {
    struct thread_id thread = builder_add_thread(tracker->builder, tid);
    array_extend(&tracker->threads, thread.value + (size_t)1);
    tracker->threads.items[thread.value] = (struct tracked_thread){0};
    return thread;
}

void tracker_add_finding(struct tracker *tracker, struct origin origin, struct note finding) {
    finding.thread = origin.thread;
    finding.stack = origin.stack;
    if (!tracker->has_lost_events && !catalog_sample_bytes(tracker->builder->catalog))
        builder_add_note(tracker->builder, finding);
}

void tracker_lose_events(struct tracker *tracker) {
    tracker->has_lost_events = tracker->is_lossy = true;
    tracker->has_resumed = false;
}

void tracker_set_paused(struct tracker *tracker, bool is_paused) {
    tracker->has_lost_events = true;
    tracker->has_resumed = !is_paused && !tracker->is_lossy;
}

// An address of an older block can be freed once with no block, and once more by mistake. A third
// time, it is far likelier that the program gets blocks through a pointer that is not hooked.
static void watch_for_missed_allocations(struct tracker *tracker, uint64_t address) {
    enum { TELLING_FREES = 3, MOST_ADDRESSES = 1 << 16 };
    uint32_t count = map_get(&tracker->older_frees, address) + 1;
    if (count > 1 || tracker->older_frees.count < MOST_ADDRESSES)
        map_put(&tracker->older_frees, address, count);
    if (count < TELLING_FREES || tracker->has_missed_allocations)
        return;
    tracker->has_missed_allocations = true;
    builder_add_lack(tracker->builder, LACK_ALLOCATOR, MISSED_ALLOCATIONS);
}

static void add_heap_lack(struct tracker *tracker, struct heap_id heap, const char *what) {
    const struct catalog *catalog = tracker->builder->catalog;
    CLEANUP(memory_cleanup)
    char *text = memory_format("the heap %s %s",
                               catalog_text(catalog, catalog_heap(catalog, heap)->name), what);
    builder_add_lack(tracker->builder, LACK_ALLOCATOR, text);
}

// A few frees with no block are the program's own mistakes. More show that allocations go unseen.
static bool may_be_own_mistake(struct tracker *tracker, struct heap_id heap) {
    enum { TELLING_FREES = 8 };
    struct tracked_heap *tracked = tracker_heap(tracker, heap);
    if (tracked->is_older || tracker->has_lost_events)
        return true;
    if (++tracked->unknown_frees == TELLING_FREES)
        add_heap_lack(
            tracker, heap,
            "frees blocks that no hooked function made, so it seems smaller than it is; give a stripped module's debug file, or --hook each function that makes one and keep those from being inlined");
    return tracked->unknown_frees < TELLING_FREES;
}

// After a pause, as after a late start, the block may have been made unseen. The call is noted all
// the same, since a reader can still tell the second free of a block that was made since.
static void add_unknown_free(struct tracker *tracker, struct origin origin, struct heap_id heap,
                             uint64_t address) {
    if ((tracker->has_lost_events && !tracker->has_resumed) ||
        catalog_sample_bytes(tracker->builder->catalog))
        return;
    bool is_older = tracker_heap(tracker, heap)->is_older || tracker->has_lost_events;
    if (is_older && !tracker->has_lost_events && !tracker->excuses_reuse &&
        catalog_heap(tracker->builder->catalog, heap)->flags & HEAP_IS_MALLOC)
        watch_for_missed_allocations(tracker, address);
    if (tracker_heap(tracker, heap)->may_miss_frees) {
        if (!may_be_own_mistake(tracker, heap))
            return;
        is_older = true;
    }
    builder_add_note(tracker->builder, (struct note){.kind = NOTE_UNKNOWN_FREE,
                                                     .thread = origin.thread,
                                                     .stack = origin.stack,
                                                     .unknown_free = {.heap = heap,
                                                                      .address = address,
                                                                      .is_heap_older = is_older}});
}

static inline void end_block(struct tracker *tracker, const struct live_cursor *cursor,
                             struct origin origin, enum death_cause cause) {
    uint64_t after_last_birth = tracker->threads.items[origin.thread.value].after_last_birth;
    builder_add_death(
        tracker->builder, cursor,
        &(struct death){.stack = origin.stack,
                        .thread = origin.thread,
                        .cause = (uint8_t)cause,
                        .form = origin.details.form,
                        .is_temporary = after_last_birth == cursor->block->birth + 1u &&
                                        !catalog_sample_bytes(tracker->builder->catalog)});
}

static inline struct pending_realloc *realloc_of(struct tracker *tracker, struct thread_id thread,
                                                 struct heap_id heap) {
    struct tracked_thread *tracked = &tracker->threads.items[thread.value];
    return UNLIKELY(tracker->has_hooked_heap) && tracker_heap(tracker, heap)->is_hooked
               ? &tracked->hooked_realloc
               : &tracked->realloc;
}

static void end_hooked_blocks(struct tracker *tracker, struct origin origin,
                              const hooked_block_array *blocks) {
    array_each (block, blocks) {
        struct live_cursor cursor = hooked_block_find(tracker->builder, block);
        if (!cursor.block)
            continue;
        // A pool's realloc may pass a large block on to malloc's.
        struct pending_realloc *pending = realloc_of(tracker, origin.thread, block->heap);
        bool is_moving = pending->is_active && pending->old_address == block->address &&
                         id_equal(pending->heap, block->heap) && pending->position > block->birth;
        if (is_moving) {
            pending->is_released = true;
            pending->old_block = *cursor.block;
        }
        builder_add_death(tracker->builder, &cursor,
                          &(struct death){.stack = is_moving ? pending->stack : origin.stack,
                                          .thread = origin.thread,
                                          .cause = is_moving ? DEATH_BY_REALLOC : DEATH_BY_HEAP});
    }
}

static void end_hooked_within(struct tracker *tracker, struct origin origin, struct range range,
                              uint64_t first_birth) {
    CLEANUP(array_cleanup) hooked_block_array inner = {0};
    hooked_blocks_take_within(&tracker->hooked, range, first_birth, &inner);
    end_hooked_blocks(tracker, origin, &inner);
}

// Of a block that has just ended, but for its first `kept_bytes`, which a realloc has left in
// place.
static inline void end_inner_blocks(struct tracker *tracker, struct origin origin,
                                    struct heap_id heap, const struct block *outer,
                                    uint64_t kept_bytes) {
    if (!tracker->has_hooked_heap || kept_bytes >= outer->size ||
        catalog_heap(tracker->builder->catalog, heap)->flags & HEAP_IS_OFFSETS)
        return;
    // An earlier realloc in place has made it younger than the blocks in it.
    bool may_be_younger = !tracker_heap(tracker, heap)->is_hooked &&
                          !id_is_set(catalog_heap(tracker->builder->catalog, heap)->parent);
    end_hooked_within(tracker, origin,
                      range_of(outer->address + kept_bytes, outer->size - kept_bytes, 0),
                      may_be_younger ? 0 : outer->birth + 1u);
}

static void note_missed_free(struct tracker *tracker, struct heap_id heap) {
    struct tracked_heap *tracked = tracker_heap(tracker, heap);
    bool is_excused = tracker->has_lost_events || tracker->excuses_reuse ||
                      catalog_sample_bytes(tracker->builder->catalog) ||
                      (tracked->is_hooked && tracker->hooked.being_released.all.count);
    if (is_excused || tracked->has_missed_frees)
        return;
    tracked->has_missed_frees = true;
    add_heap_lack(
        tracker, heap,
        "gave out the address of a live block, so some frees went unseen and blocks may only seem to be live; give a stripped module's debug file, or --hook each function that frees or resets and keep those from being inlined");
}

// A new block has a live one's address.
__attribute__((cold)) static void make_way(struct tracker *tracker, struct origin origin,
                                           struct heap_id heap, uint64_t address, uint64_t size) {
    struct live_cursor cursor = live_table_find(&tracker->builder->live, heap, address);
    assert(cursor.block);
    // A realloc that failed stays active while its thread is idle, so only the latest counts.
    struct pending_realloc *latest = NULL;
    struct thread_id mover = NO_THREAD;
    for (struct thread_id thread = NO_THREAD; thread.value < tracker->threads.count;
         thread.value++) {
        struct pending_realloc *pending = realloc_of(tracker, thread, heap);
        if (pending->is_active && pending->old_address == address &&
            id_equal(pending->heap, heap) && pending->position > cursor.block->birth &&
            (!latest || pending->number > latest->number)) {
            latest = pending;
            mover = thread;
        }
    }
    if (latest) {
        latest->is_released = true;
        latest->old_block = *cursor.block;
        struct origin moving = {.thread = mover, .stack = latest->stack};
        end_block(tracker, &cursor, moving, DEATH_BY_REALLOC);
        end_inner_blocks(tracker, moving, heap, &latest->old_block, 0);
        return;
    }
    bool is_hooked_late = tracker_heap(tracker, heap)->is_older &&
                          (tracker->excuses_reuse ||
                           catalog_heap(tracker->builder->catalog, heap)->flags & HEAP_IS_MALLOC);
    if (tracker_heap(tracker, heap)->may_miss_frees)
        note_missed_free(tracker, heap);
    else if (!is_hooked_late)
        tracker_add_finding(
            tracker, origin,
            (struct note){.kind = NOTE_DOUBLE_ALLOCATION,
                          .double_allocation = {.heap = heap, .address = address, .size = size}});
    else if (!tracker->has_lost_events && !tracker->excuses_reuse && !tracker->missed_frees++)
        builder_add_lack(tracker->builder, LACK_ALLOCATOR, MISSED_FREES);
    builder_add_death(tracker->builder, &cursor, &(struct death){.cause = DEATH_UNSEEN});
}

__attribute__((always_inline)) static inline void begin_block(struct tracker *tracker,
                                                              struct origin origin,
                                                              struct heap_id heap,
                                                              struct new_block block) {
    struct builder *builder = tracker->builder;
    struct live_cursor cursor = live_table_find(&builder->live, heap, block.address);
    if (UNLIKELY(cursor.block)) {
        make_way(tracker, origin, heap, block.address, block.size);
        cursor = live_table_find(&builder->live, heap, block.address);
    }
    address_list_add(&tracker_heap(tracker, heap)->list, builder, heap, block.address);
    if (UNLIKELY(containers_want(&tracker->containers, block.size)))
        containers_add(&tracker->containers, builder, heap, block.address, block.size);
    block.site = catalog_intern_site(
        builder->catalog,
        (struct site){.heap = heap, .stack = origin.stack, .details = origin.details});
    block.thread = origin.thread;
    block.scope = origin.scope;
    tracker->threads.items[origin.thread.value].after_last_birth = builder_position(builder) + 1;
    builder_add_birth(builder, &cursor, &block);
    if (UNLIKELY(tracker->has_hooked_heap) && tracker_heap(tracker, heap)->is_hooked)
        hooked_blocks_add(&tracker->hooked, builder, heap, block.address);
}

void tracker_allocate(struct tracker *tracker, struct origin origin, struct heap_id heap,
                      uint64_t address, uint64_t size) {
    // Release 0.1 says nothing of a realloc that failed, so the thread's next call ends it.
    realloc_of(tracker, origin.thread, heap)->is_active = false;
    begin_block(tracker, origin, heap, (struct new_block){.address = address, .size = size});
}

void tracker_adopt(struct tracker *tracker, struct heap_id heap, uint64_t address, uint64_t size) {
    array_extend(&tracker->threads, NO_THREAD.value + (size_t)1);
    if (!live_table_find(&tracker->builder->live, heap, address).block)
        begin_block(tracker, (struct origin){0}, heap,
                    (struct new_block){.address = address, .size = size});
}

// Just before the block ends.
static inline void check_form(struct tracker *tracker, struct origin origin, struct heap_id heap,
                              const struct block *block) {
    enum call_form made = catalog_site(tracker->builder->catalog, block->site)->details.form;
    if (call_forms_match(made, origin.details.form))
        return;
    struct note note = {.kind = NOTE_MISMATCHED_FREE,
                        .mismatched_free = {.heap = heap,
                                            .address = block->address,
                                            .made_form = made,
                                            .freed_form = origin.details.form}};
    // Before a late recording, the program may have taken the address of an operator.
    if (note_is_mistake(&note) || !tracker_heap(tracker, heap)->is_older)
        tracker_add_finding(tracker, origin, note);
}

void tracker_free_block(struct tracker *tracker, struct origin origin, struct heap_id heap,
                        uint64_t address) {
    realloc_of(tracker, origin.thread, heap)->is_active = false;
    struct live_cursor cursor = live_table_find(&tracker->builder->live, heap, address);
    if (cursor.block) {
        struct block ended = *cursor.block;
        check_form(tracker, origin, heap, &ended);
        end_block(tracker, &cursor, origin, DEATH_BY_FREE);
        end_inner_blocks(tracker, origin, heap, &ended, 0);
        return;
    }
    tracker->frees_of_lost_blocks += tracker->has_lost_events;
    add_unknown_free(tracker, origin, heap, address);
}

static inline uint64_t pool_of(struct tracker *tracker, struct heap_id heap, uint64_t address) {
    return UNLIKELY(tracker->has_hooked_heap) && tracker_heap(tracker, heap)->is_hooked
               ? hooked_blocks_pool_of(&tracker->hooked, heap, address)
               : 0;
}

void tracker_reallocate_begin(struct tracker *tracker, struct origin origin, struct heap_id heap,
                              uint64_t old_address) {
    *realloc_of(tracker, origin.thread, heap) =
        (struct pending_realloc){.is_active = true,
                                 .pool = pool_of(tracker, heap, old_address),
                                 .heap = heap,
                                 .stack = origin.stack,
                                 .old_address = old_address,
                                 .position = builder_position(tracker->builder),
                                 .number = ++tracker->reallocs_begun};
}

void tracker_reallocate(struct tracker *tracker, struct origin origin, struct heap_id heap,
                        uint64_t old_address, uint64_t address, uint64_t size) {
    struct pending_realloc *pending = realloc_of(tracker, origin.thread, heap);
    struct block old_block = {0};
    if (pending->is_released && pending->old_address == old_address &&
        id_equal(pending->heap, heap)) {
        old_block = pending->old_block;
    } else {
        struct live_cursor cursor = live_table_find(&tracker->builder->live, heap, old_address);
        if (cursor.block) {
            old_block = *cursor.block;
            check_form(tracker, origin, heap, &old_block);
            end_block(tracker, &cursor, origin, DEATH_BY_REALLOC);
            end_inner_blocks(tracker, origin, heap, &old_block, address == old_address ? size : 0);
        } else {
            add_unknown_free(tracker, origin, heap, old_address);
        }
    }
    pending->is_active = pending->is_released = false;

    struct new_block block = {.address = address, .size = size, .is_from_realloc = true};
    if (id_is_set(old_block.site) && size > old_block.size)
        block.growth = (uint8_t)min_u64(old_block.growth + 1u, BLOCK_MAX_GROWTH);
    begin_block(tracker, origin, heap, block);
    if (UNLIKELY(pending->pool) && pending->old_address == old_address)
        hooked_blocks_join_pool(&tracker->hooked, tracker->builder, heap, address, pending->pool);
}

void tracker_fail(struct tracker *tracker, struct origin origin, struct heap_id heap,
                  uint64_t old_address, uint64_t size) {
    realloc_of(tracker, origin.thread, heap)->is_active = false;
    builder_add_note(tracker->builder,
                     (struct note){.kind = NOTE_FAILED_ALLOCATION,
                                   .thread = origin.thread,
                                   .stack = origin.stack,
                                   .failed_allocation = {.heap = heap,
                                                         .size = size,
                                                         .old_address = old_address,
                                                         .details = origin.details}});
}

static void end_released(struct tracker *tracker, struct origin origin, struct heap_id heap) {
    array_each (address, &tracker->released) {
        struct live_cursor cursor = live_table_find(&tracker->builder->live, heap, *address);
        if (!cursor.block)
            continue;
        struct block ended = *cursor.block;
        builder_add_death(tracker->builder, &cursor,
                          &(struct death){.stack = origin.stack,
                                          .thread = origin.thread,
                                          .cause = DEATH_BY_HEAP});
        end_inner_blocks(tracker, origin, heap, &ended, 0);
    }
}

void tracker_release(struct tracker *tracker, struct origin origin, struct heap_id heap,
                     uint64_t first, uint64_t last) {
    if (builder_heap_amount(tracker->builder, heap).count == 0)
        return;
    address_list_take(&tracker_heap(tracker, heap)->list, tracker->builder, heap, first, last,
                      &tracker->released);
    end_released(tracker, origin, heap);
}

void tracker_hook_heap(struct tracker *tracker, struct heap_id heap) {
    struct tracked_heap *tracked = tracker_heap(tracker, heap);
    if (tracked->is_hooked)
        return;
    tracked->is_hooked = tracked->may_miss_frees = tracker->has_hooked_heap = true;
    // A forked child has inherited some.
    struct builder *builder = tracker->builder;
    array_each (block, &builder->live.blocks)
        if (id_is_set(block->site) &&
            id_equal(catalog_site(builder->catalog, block->site)->heap, heap))
            hooked_blocks_add(&tracker->hooked, builder, heap, block->address);
}

void tracker_unmap(struct tracker *tracker, struct origin origin, struct range range) {
    if (tracker->has_hooked_heap && id_is_set(origin.thread))
        end_hooked_within(tracker, origin, range, 0);
}

void tracker_release_pool(struct tracker *tracker, struct origin origin, struct heap_id heap,
                          uint64_t pool) {
    CLEANUP(array_cleanup) hooked_block_array released = {0};
    hooked_blocks_take_released(&tracker->hooked, heap, pool, &released);
    end_hooked_blocks(tracker, origin, &released);
}

void tracker_destroy_heap(struct tracker *tracker, struct origin origin, struct heap_id heap) {
    struct builder *builder = tracker->builder;
    struct address_list *list = &tracker_heap(tracker, heap)->list;
    struct amount left = builder_heap_amount(builder, heap);
    if (left.count) {
        address_list_take(list, builder, heap, 0, UINT64_MAX, &tracker->released);
        struct block largest = {0};
        array_each (address, &tracker->released) {
            const struct block *block = live_table_find(&builder->live, heap, *address).block;
            if (block && (!id_is_set(largest.site) || block->size > largest.size))
                largest = *block;
        }
        tracker_add_finding(
            tracker, origin,
            (struct note){.kind = NOTE_DESTROYED_WITH_BLOCKS,
                          .destroyed_with_blocks = {
                              .heap = heap, .blocks = left, .largest_address = largest.address}});
        end_released(tracker, origin, heap);
    }
    address_list_free(list);
}
