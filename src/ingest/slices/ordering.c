#include "ingest/slices/ordering.h"

#include "trace/write/builder_operations.h"

#include <assert.h>

// The live table is far larger than the cache. So a block's slot is fetched this many blocks
// ahead, and the block itself once that has arrived.
enum { SLOT_AHEAD = 24, BLOCK_AHEAD = 12 };

struct ordering {
    struct interpreter *interpreter;
    struct tracker *tracker;
    struct builder *builder;
    struct pairing *pairing;
    struct paired_span *span;
    struct heap_id *heaps; // By their places in the pairing.
    u32_array places;      // Of the survivors, in the live table.
};

static void ordering_free(struct ordering *ordering) {
    free(ordering->heaps);
    array_free(&ordering->places);
}

static inline struct heap_id heap_of(const struct ordering *ordering, uint32_t origin) {
    const struct pairing *pairing = ordering->pairing;
    return ordering
        ->heaps[pairing->heap_numbers.count > 1 ? pairing->sources.items[origin].heap : 0];
}

static inline uint64_t time_at(const struct ordering *ordering, size_t offset) {
    return paired_span_tick(ordering->span, offset) * PAIRING_TICK_NS;
}

bool ordering_takes_pairs(const struct interpreter *interpreter) {
    const struct builder *builder = intake_builder(&interpreter->intake);
    // A sample has frees of blocks that it passed over, and weights that depend on positions. With
    // a hooked heap, any free may end other blocks.
    return builder->source.tick_ns == PAIRING_TICK_NS && !catalog_sample_bytes(builder->catalog) &&
           !interpreter->intake.tracker.has_hooked_heap;
}

// The checks

// A heap's first call may have to create it.
static bool find_heaps(struct ordering *ordering) {
    for (size_t i = 0; i < ordering->pairing->heap_numbers.count; i++) {
        uint32_t number = ordering->pairing->heap_numbers.items[i];
        struct heap_id heap = number ? heap_registry_peek(&ordering->interpreter->heaps, number)
                                     : ordering->interpreter->malloc_heap;
        if (!id_is_set(heap))
            return false;
        ordering->heaps[i] = heap;
    }
    return true;
}

// What is temporary, and which realloc has begun, is a thread's matter. So the pairing is right
// only if no thread has used two rings, as one does when a signal handler interrupts its hook.
static bool check_tenancies(const struct ordering *ordering) {
    CLEANUP(map_free) struct map serials = {0};
    const struct interpreter *interpreter = ordering->interpreter;
    array_each (tenancy, &ordering->pairing->tenancies) {
        uint64_t serial = tenancy->serial;
        if (tenancy->is_inherited) {
            if (!tenancy->needs_thread)
                continue;
            if (tenancy->ring >= interpreter->rings.count)
                return false;
            const struct ring_state *ring = &interpreter->rings.items[tenancy->ring];
            if (!id_is_set(ring->thread) || tenancy->needed_depth >= ring->stack.hashes.count ||
                ordering->tracker->threads.items[ring->thread.value].realloc.is_released)
                return false;
            serial = ring->serial;
        } else {
            array_each (ring, &interpreter->rings)
                if (id_is_set(ring->thread) && ring->serial == serial)
                    return false;
        }
        if (map_get(&serials, serial))
            return false;
        map_put(&serials, serial, 1);
    }
    return true;
}

// The live table is changed as it is checked, since each visit to it waits for memory. Undoing the
// changes in reverse gives every block its place back, which a checkpoint relies on.

static inline const struct paired_birth *survivor_at(const struct ordering *ordering,
                                                     size_t index) {
    const u32_array *places = &ordering->span->survivors;
    return &ordering->span->births.items[places->items[min_u64(index, places->count - 1)]];
}

static bool are_used_addresses_free(const struct ordering *ordering) {
    struct live_table *live = &ordering->builder->live;
    const struct used_address *used = ordering->pairing->used_addresses.items;
    for (size_t i = 0, count = ordering->pairing->used_addresses.count; i < count; i++) {
        const struct used_address *later = &used[min_u64(i + SLOT_AHEAD, count - 1)];
        __builtin_prefetch(live_table_home(live, heap_of(ordering, later->origin), later->address));
        if (live_table_find(live, heap_of(ordering, used[i].origin), used[i].address).block)
            return false;
    }
    return true;
}

// Returns how many it found.
static size_t remove_older_blocks(const struct ordering *ordering) {
    struct live_table *live = &ordering->builder->live;
    struct paired_death *deaths = ordering->span->deaths.items;
    size_t count = ordering->span->deaths.count;
    for (size_t i = 0; i < count; i++) {
        const struct paired_death *far = &deaths[min_u64(i + SLOT_AHEAD, count - 1)],
                                  *near = &deaths[min_u64(i + BLOCK_AHEAD, count - 1)];
        __builtin_prefetch(far + SLOT_AHEAD);
        __builtin_prefetch(
            live_table_home(live, heap_of(ordering, far->end.origin), far->block.address));
        const struct block *guess =
            live_table_guess(live, heap_of(ordering, near->end.origin), near->block.address);
        __builtin_prefetch(guess);
        __builtin_prefetch((const void *)((uintptr_t)guess + sizeof *guess - 1));

        struct live_cursor cursor =
            live_table_find(live, heap_of(ordering, deaths[i].end.origin), deaths[i].block.address);
        if (!cursor.block ||
            !call_forms_match(
                catalog_site(ordering->builder->catalog, cursor.block->site)->details.form,
                ordering->span->origins.items[deaths[i].end.origin].details.form))
            return i;
        deaths[i].block = *cursor.block;
        ordering->pairing->byte_changes.items[deaths[i].end.offset] = 0 - cursor.block->size;
        live_table_remove(live, &cursor);
    }
    return count;
}

// Their sites are not known yet. Stops at one whose address is live.
static void insert_survivors(struct ordering *ordering) {
    struct live_table *live = &ordering->builder->live;
    array_reserve(&ordering->places, ordering->span->survivors.count);
    for (size_t i = 0; i < ordering->span->survivors.count; i++) {
        const struct paired_birth *birth = survivor_at(ordering, i),
                                  *later = survivor_at(ordering, i + SLOT_AHEAD);
        __builtin_prefetch(survivor_at(ordering, i + 2 * SLOT_AHEAD));
        __builtin_prefetch(live_table_home(live, heap_of(ordering, later->origin), later->address));
        struct live_cursor cursor =
            live_table_find(live, heap_of(ordering, birth->origin), birth->address);
        if (cursor.block)
            return;
        struct block *block = live_table_insert(live, &cursor);
        block->address = birth->address;
        block->site = NO_SITE;
        ordering->places.items[ordering->places.count++] = (uint32_t)(block - live->blocks.items);
    }
}

static void undo_changes(const struct ordering *ordering, size_t removed_count) {
    struct live_table *live = &ordering->builder->live;
    for (size_t i = ordering->places.count; i-- > 0;) {
        const struct paired_birth *birth = survivor_at(ordering, i);
        struct live_cursor cursor =
            live_table_find(live, heap_of(ordering, birth->origin), birth->address);
        assert(cursor.block);
        live_table_remove(live, &cursor);
    }
    for (size_t i = removed_count; i-- > 0;) {
        const struct paired_death *death = &ordering->span->deaths.items[i];
        struct live_cursor cursor =
            live_table_find(live, heap_of(ordering, death->end.origin), death->block.address);
        *live_table_insert(live, &cursor) = death->block;
    }
}

static bool change_live_table(struct ordering *ordering) {
    if (!are_used_addresses_free(ordering))
        return false;
    size_t removed_count = remove_older_blocks(ordering);
    if (removed_count == ordering->span->deaths.count) {
        insert_survivors(ordering);
        if (ordering->places.count == ordering->span->survivors.count)
            return true;
    }
    undo_changes(ordering, removed_count);
    return false;
}

// Time never goes back, though the slice before may have ended later than this one begins.
static bool catch_up_with_time(const struct ordering *ordering) {
    struct paired_span *span = ordering->span;
    uint64_t now = ordering->builder->span.now_ns / PAIRING_TICK_NS;
    if (now > span->first_tick + UINT32_MAX)
        return false;
    for (size_t offset = 0; offset < span->ticks.count && paired_span_tick(span, offset) < now;
         offset++)
        span->ticks.items[offset] = (uint32_t)(now - span->first_tick);
    return true;
}

// The changes

struct running_level {
    uint64_t bytes, peak_bytes;
    size_t peak_end; // The offset after the operation that made the peak, or 0.
    uint64_t mask_in_total;
};

static inline void run_level(struct running_level *level, uint64_t change, size_t offset) {
    level->bytes += change;
    if (level->bytes > level->peak_bytes) {
        level->peak_bytes = level->bytes;
        level->peak_end = offset + 1;
    }
}

static void end_level(const struct ordering *ordering, const struct running_level *running,
                      struct heap_level *level) {
    level->live.bytes = running->bytes;
    if (running->peak_end)
        level->peak =
            (struct peak){.bytes = running->peak_bytes,
                          .position = ordering->builder->span.position + running->peak_end,
                          .time_ns = time_at(ordering, running->peak_end - 1)};
}

// A heap whose only call is the beginning of a realloc gets a row that changes nothing.
static void follow_levels(const struct ordering *ordering) {
    struct span_buffer *buffer = &ordering->builder->span;
    CLEANUP(memory_cleanup)
    struct running_level *levels =
        memory_zeroed(ordering->pairing->heap_numbers.count, sizeof *levels);
    for (size_t i = 0; i < ordering->pairing->heap_numbers.count; i++) {
        struct heap_id heap = ordering->heaps[i];
        uint64_t bytes = span_buffer_level_to_change(buffer, heap)->live.bytes;
        bool is_nested = id_is_set(catalog_heap(ordering->builder->catalog, heap)->parent);
        levels[i] = (struct running_level){
            .bytes = bytes, .peak_bytes = bytes, .mask_in_total = is_nested ? 0 : UINT64_MAX};
    }
    struct running_level total = {.bytes = buffer->total.live.bytes,
                                  .peak_bytes = buffer->total.peak.bytes};
    const uint64_t *changes = ordering->pairing->byte_changes.items;
    const uint16_t *heaps = ordering->pairing->changed_heaps.items;
    for (size_t offset = 0, count = ordering->span->ticks.count; offset < count;) {
        // A copy stays in registers for as long as the heap is the same.
        uint16_t heap = heaps[offset];
        struct running_level level = levels[heap];
        do {
            run_level(&level, changes[offset], offset);
            run_level(&total, changes[offset] & level.mask_in_total, offset);
        } while (++offset < count && heaps[offset] == heap);
        levels[heap] = level;
    }
    end_level(ordering, &total, &buffer->total);
    for (size_t i = 0; i < ordering->pairing->heap_numbers.count; i++)
        end_level(ordering, &levels[i], &buffer->levels.items[ordering->heaps[i].value]);
}

static inline void count_block(const struct ordering *ordering, struct heap_id heap,
                               uint64_t change) {
    struct span_buffer *buffer = &ordering->builder->span;
    buffer->levels.items[heap.value].live.count += change;
    if (!id_is_set(catalog_heap(ordering->builder->catalog, heap)->parent))
        buffer->total.live.count += change;
}

static void change_stack(const struct ordering *ordering, const struct pairing_step *step,
                         struct stack_id *id) {
    struct ring_stack *stack = &ordering->interpreter->rings.items[step->ring].stack;
    const uint64_t *frames = ordering->pairing->frames.items;
    size_t done = 0;
    do {
        size_t count = min_u64(step->frame_count - done, WIRE_MAX_PUSH);
        stack_queue_add(&ordering->interpreter->stacks, stack, step->keep + done,
                        count ? frames + step->first_frame + done : NULL, count,
                        done + count == step->frame_count ? id : NULL);
        done += count;
    } while (done < step->frame_count);
}

static void take_steps(const struct ordering *ordering) {
    struct interpreter *interpreter = ordering->interpreter;
    struct builder *builder = ordering->builder;
    array_each (step, &ordering->pairing->steps) {
        if (step->fields) {
            builder->span.times_ns.count = step->offset;
            if (step->offset)
                builder_set_time(builder, time_at(ordering, step->offset - 1));
            interpreter_take(interpreter, step->ring, step->header, step->fields, step->time_ns);
            continue;
        }
        struct paired_origin *origin = NULL;
        if (step->origin != PAIRING_NO_ORIGIN) {
            origin = &ordering->span->origins.items[step->origin];
            origin->thread = interpreter->rings.items[step->ring].thread;
            origin->scope = interpreter->rings.items[step->ring].scope;
        }
        if (step->has_stack)
            change_stack(ordering, step, origin ? &origin->stack : NULL);
        struct ring_stack *stack = &interpreter->rings.items[step->ring].stack;
        if (step->is_numbered && origin)
            origin->stack = ring_stack_numbered(stack, step->number);
        else if (step->is_numbered)
            stack_queue_bind(&interpreter->stacks, stack, step->number);
    }
    stack_queue_settle(&interpreter->stacks);

    for (uint32_t id = 0; id < ordering->span->origins.count; id++) {
        struct paired_origin *origin = &ordering->span->origins.items[id];
        if (ordering->pairing->sources.items[id].allocates)
            origin->site =
                catalog_intern_site(builder->catalog, (struct site){.heap = heap_of(ordering, id),
                                                                    .stack = origin->stack,
                                                                    .details = origin->details});
    }
}

static void settle_growths(const struct ordering *ordering) {
    const struct paired_span *span = ordering->span;
    array_each (open, &ordering->pairing->open_growths) {
        struct paired_birth *birth = &span->births.items[open->birth];
        unsigned old_growth;
        if (!open->is_old_older)
            old_growth = span->births.items[open->old_place].growth;
        else if (birth->size > span->deaths.items[open->old_place].block.size)
            old_growth = span->deaths.items[open->old_place].block.growth;
        else
            continue;
        birth->growth = (uint8_t)min_u64(old_growth + 1, BLOCK_MAX_GROWTH);
    }
}

static void complete_deaths(const struct ordering *ordering) {
    struct builder *builder = ordering->builder;
    array_each (death, &ordering->span->deaths) {
        count_block(ordering, heap_of(ordering, death->end.origin), UINT64_MAX);
        if (death->end.is_temporary) {
            struct thread_id thread = ordering->span->origins.items[death->end.origin].thread;
            death->end.is_temporary =
                ordering->tracker->threads.items[thread.value].after_last_birth ==
                death->block.birth + 1u;
        }
        // The bookmarks look there for the dead that they must keep.
        if (UNLIKELY(builder->bookmarks.positions.count))
            array_push(
                &builder->span.deaths,
                (struct block_life){.block = death->block,
                                    .death.position = builder->span.position + death->end.offset});
    }
}

static void complete_survivors(const struct ordering *ordering) {
    struct builder *builder = ordering->builder;
    struct tracker *tracker = ordering->tracker;
    const u32_array *places = &ordering->places;
    for (size_t i = 0; i < places->count; i++) {
        const struct block *later =
            &builder->live.blocks.items[places->items[min_u64(i + SLOT_AHEAD, places->count - 1)]];
        __builtin_prefetch(later, 1);
        __builtin_prefetch(&later->scope, 1);
        __builtin_prefetch(survivor_at(ordering, i + SLOT_AHEAD));
        const struct paired_birth *birth = survivor_at(ordering, i);
        const struct paired_origin *origin = &ordering->span->origins.items[birth->origin];
        struct heap_id heap = heap_of(ordering, birth->origin);
        builder->span.times_ns.count = birth->offset;
        address_list_add(&tracker_heap(tracker, heap)->list, builder, heap, birth->address);
        if (UNLIKELY(containers_want(&tracker->containers, birth->size)))
            containers_add(&tracker->containers, builder, heap, birth->address, birth->size);
        builder_fill_block(&builder->live.blocks.items[places->items[i]],
                           &(struct new_block){.address = birth->address,
                                               .size = birth->size,
                                               .site = origin->site,
                                               .thread = origin->thread,
                                               .scope = origin->scope,
                                               .growth = birth->growth,
                                               .is_from_realloc = birth->is_from_realloc},
                           builder_position(builder), time_at(ordering, birth->offset));
        count_block(ordering, heap, 1);
    }
}

static void update_threads(const struct ordering *ordering) {
    const struct paired_span *span = ordering->span;
    uint64_t position = ordering->builder->span.position;
    array_each (tenancy, &ordering->pairing->tenancies) {
        if (tenancy->any_origin == PAIRING_NO_ORIGIN)
            continue;
        struct thread_id id = span->origins.items[tenancy->any_origin].thread;
        struct tracked_thread *thread = &ordering->tracker->threads.items[id.value];
        if (tenancy->last_birth)
            thread->after_last_birth =
                position + span->births.items[tenancy->last_birth - 1].offset + 1;
        thread->realloc = (struct pending_realloc){0};
        if (tenancy->is_reallocating)
            thread->realloc = (struct pending_realloc){
                .is_active = true,
                .heap = heap_of(ordering, tenancy->realloc_origin),
                .stack = span->origins.items[tenancy->realloc_origin].stack,
                .old_address = tenancy->realloc_address,
                .position = position + tenancy->realloc_offset,
                .number = ordering->tracker->reallocs_begun + tenancy->realloc_number};
    }
    ordering->tracker->reallocs_begun += ordering->pairing->reallocs_begun;
}

bool ordering_take(struct interpreter *interpreter, struct pairing *pairing) {
    struct builder *builder = intake_builder(&interpreter->intake);
    CLEANUP(ordering_free)
    struct ordering ordering = {
        .interpreter = interpreter,
        .tracker = &interpreter->intake.tracker,
        .builder = builder,
        .pairing = pairing,
        .span = &pairing->span,
        .heaps = memory_zeroed(pairing->heap_numbers.count, sizeof *ordering.heaps)};
    intake_settle(&interpreter->intake);
    if (!ordering_takes_pairs(interpreter) || !find_heaps(&ordering) ||
        !check_tenancies(&ordering) || !catch_up_with_time(&ordering))
        return false;
    // A checkpoint must see the live table as it is at the end of its span.
    if (builder->span.times_ns.count)
        builder_end_span(builder);
    if (!change_live_table(&ordering))
        return false;

    builder->span.paired = &pairing->span;
    follow_levels(&ordering);
    take_steps(&ordering);
    settle_growths(&ordering);
    complete_deaths(&ordering);
    complete_survivors(&ordering);
    update_threads(&ordering);
    builder->span.times_ns.count = pairing->span.ticks.count;
    builder->span.event_count = pairing->span.births.count + pairing->free_count;
    builder_set_time(builder, pairing->last_tick * PAIRING_TICK_NS);
    builder_end_span(builder);
    return true;
}
