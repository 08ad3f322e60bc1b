#include "ingest/slices/ordering.h"

#include "trace/write/builder_operations.h"

#include <assert.h>

// The live table is far larger than the cache. So a block's slot is fetched this many blocks
// ahead, and the block itself once that has arrived.
enum { SLOT_AHEAD = 24, BLOCK_AHEAD = 12 };

struct running_level {
    uint64_t bytes, peak_bytes;
    size_t peak_end; // The offset after the operation that made the peak, or 0.
};

struct slice_heap {
    struct heap_id id;
    uint32_t hash; // Its part of a block's.
    bool is_nested;
    // Its level, as that is followed through the slice.
    struct running_level level;
    uint64_t count_change;
};

struct ordering {
    struct interpreter *interpreter;
    struct tracker *tracker;
    struct builder *builder;
    struct pairing *pairing;
    struct paired_span *span;
    struct slice_heap *heaps; // By their places in the pairing.
    u32_array places;         // Of the survivors, in the live table.
};

static void ordering_free(struct ordering *ordering) {
    free(ordering->heaps);
    array_free(&ordering->places);
}

static inline struct heap_id heap_of(const struct ordering *ordering, uint32_t origin) {
    return ordering->heaps[ordering->pairing->origins.sources.items[origin].heap].id;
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
    for (size_t i = 0; i < ordering->pairing->origins.heap_numbers.count; i++) {
        uint32_t number = ordering->pairing->origins.heap_numbers.items[i];
        struct heap_id heap = number ? heap_registry_peek(&ordering->interpreter->heaps, number)
                                     : ordering->interpreter->malloc_heap;
        if (!id_is_set(heap))
            return false;
        ordering->heaps[i] = (struct slice_heap){
            .id = heap,
            .hash = live_hash_of_heap(heap),
            .is_nested = id_is_set(catalog_heap(ordering->builder->catalog, heap)->parent)};
    }
    return true;
}

// What is temporary, and which realloc has begun, is a thread's matter. So the pairing is right
// only if no thread has used two rings, as one does when a signal handler interrupts its hook.
static bool check_tenancies(const struct ordering *ordering) {
    CLEANUP(map_free) struct map serials = {0};
    const struct interpreter *interpreter = ordering->interpreter;
    array_each (tenancy, &ordering->pairing->origins.tenancies) {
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

// Past the end it is the last key's, so that looking ahead needs no care.
static inline uint32_t hash_at(const struct slice_heap *heaps, live_key_array keys, size_t index) {
    const struct live_key *key = &keys.items[index < keys.count ? index : keys.count - 1];
    return key->hash + heaps[key->heap].hash;
}

static inline struct live_cursor find_at(struct live_table *live, const struct slice_heap *heaps,
                                         live_key_array keys, size_t index) {
    const struct live_key *key = &keys.items[index];
    return live_table_find_hashed(live, key->hash + heaps[key->heap].hash, key->address);
}

static bool are_used_addresses_free(const struct ordering *ordering) {
    struct live_table *live = &ordering->builder->live;
    const struct slice_heap *heaps = ordering->heaps;
    const live_key_array keys = ordering->pairing->used_keys;
    for (size_t i = 0; i < keys.count; i++) {
        __builtin_prefetch(live_table_home(live, hash_at(heaps, keys, i + SLOT_AHEAD)));
        if (find_at(live, heaps, keys, i).block)
            return false;
    }
    return true;
}

// Moves them to the span. Stops at one that is not live, or is freed in the wrong form.
static void remove_older_blocks(const struct ordering *ordering) {
    struct live_table *live = &ordering->builder->live;
    const struct slice_heap *heaps = ordering->heaps;
    const struct site *sites = ordering->builder->catalog->sites.items;
    const live_key_array keys = ordering->pairing->older_keys;
    array_reserve(&ordering->span->older_blocks, keys.count);
    struct block *removed = ordering->span->older_blocks.items;
    const struct paired_end *ends = ordering->span->older_ends.items;
    size_t i = 0;
    for (; i < keys.count; i++) {
        __builtin_prefetch(live_table_home(live, hash_at(heaps, keys, i + SLOT_AHEAD)));
        const struct block *guess = live_table_guess(live, hash_at(heaps, keys, i + BLOCK_AHEAD));
        __builtin_prefetch(guess);
        __builtin_prefetch((const void *)((uintptr_t)guess + sizeof *guess - 1));

        struct live_cursor cursor = find_at(live, heaps, keys, i);
        if (UNLIKELY(!cursor.block ||
                     !call_forms_match(sites[cursor.block->site.value].details.form,
                                       paired_end_form(ends[i]))))
            break;
        removed[i] = *cursor.block;
        live_table_remove(live, &cursor);
    }
    ordering->span->older_blocks.count = i;
}

// Their sites are not known yet. Stops at one whose address is live.
static void insert_survivors(struct ordering *ordering) {
    struct live_table *live = &ordering->builder->live;
    const struct slice_heap *heaps = ordering->heaps;
    const live_key_array keys = ordering->pairing->survivor_keys;
    array_reserve(&ordering->places, keys.count);
    uint32_t *places = ordering->places.items;
    size_t i = 0;
    for (; i < keys.count; i++) {
        __builtin_prefetch(live_table_home(live, hash_at(heaps, keys, i + SLOT_AHEAD)));
        struct live_cursor cursor = find_at(live, heaps, keys, i);
        if (UNLIKELY(cursor.block != NULL))
            break;
        struct block *block = live_table_insert(live, &cursor);
        block->address = keys.items[i].address;
        block->site = NO_SITE;
        places[i] = (uint32_t)(block - live->blocks.items);
    }
    ordering->places.count = i;
}

static void undo_changes(const struct ordering *ordering) {
    struct live_table *live = &ordering->builder->live;
    const struct pairing *pairing = ordering->pairing;
    for (size_t i = ordering->places.count; i-- > 0;) {
        struct live_cursor cursor = find_at(live, ordering->heaps, pairing->survivor_keys, i);
        assert(cursor.block);
        live_table_remove(live, &cursor);
    }
    for (size_t i = ordering->span->older_blocks.count; i-- > 0;) {
        struct live_cursor cursor = find_at(live, ordering->heaps, pairing->older_keys, i);
        *live_table_insert(live, &cursor) = ordering->span->older_blocks.items[i];
    }
}

static bool change_live_table(struct ordering *ordering) {
    if (!are_used_addresses_free(ordering))
        return false;
    remove_older_blocks(ordering);
    if (ordering->span->older_blocks.count == ordering->span->older_ends.count) {
        insert_survivors(ordering);
        if (ordering->places.count == ordering->span->survivors.count)
            return true;
    }
    undo_changes(ordering);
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

static inline void run_level(struct running_level *level, uint64_t older_bytes,
                             const struct level_run *run) {
    level->bytes -= older_bytes;
    if (run->rise_bytes && level->bytes + (uint64_t)run->rise_bytes > level->peak_bytes) {
        level->peak_bytes = level->bytes + (uint64_t)run->rise_bytes;
        level->peak_end = run->peak_end;
    }
    level->bytes += (uint64_t)run->change_bytes;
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
    struct slice_heap *heaps = ordering->heaps;
    size_t heap_count = ordering->pairing->origins.heap_numbers.count;
    for (size_t i = 0; i < heap_count; i++) {
        uint64_t bytes = span_buffer_level_to_change(buffer, heaps[i].id)->live.bytes;
        heaps[i].level = (struct running_level){.bytes = bytes, .peak_bytes = bytes};
    }
    struct running_level total = {.bytes = buffer->total.live.bytes,
                                  .peak_bytes = buffer->total.peak.bytes};
    const struct block *older = ordering->span->older_blocks.items;
    array_each (run, &ordering->pairing->level_runs) {
        struct slice_heap *heap = &heaps[run->heap];
        uint64_t older_bytes = 0;
        for (size_t i = 0; i < run->older_deaths; i++)
            older_bytes += older++->size;
        heap->count_change -= run->older_deaths;
        run_level(&heap->level, older_bytes, run);
        if (!heap->is_nested)
            run_level(&total, older_bytes, run);
    }
    if (heap_count == 1)
        heaps->count_change += ordering->places.count;
    else
        array_each (key, &ordering->pairing->survivor_keys)
            heaps[key->heap].count_change++;

    end_level(ordering, &total, &buffer->total);
    for (size_t i = 0; i < heap_count; i++) {
        struct heap_level *level = &buffer->levels.items[heaps[i].id.value];
        end_level(ordering, &heaps[i].level, level);
        level->live.count += heaps[i].count_change;
        buffer->total.live.count += heaps[i].is_nested ? 0 : heaps[i].count_change;
    }
}

static void change_stack(const struct ordering *ordering, const struct pairing_step *step,
                         const uint64_t *frames, struct stack_id *id) {
    struct ring_stack *stack = &ordering->interpreter->rings.items[step->ring].stack;
    size_t done = 0;
    do {
        size_t count = min_u64(step->frame_count - done, WIRE_MAX_PUSH);
        stack_queue_add(&ordering->interpreter->stacks, stack, step->keep + done,
                        count ? frames + done : NULL, count,
                        done + count == step->frame_count ? id : NULL);
        done += count;
    } while (done < step->frame_count);
}

static void take_notice(const struct ordering *ordering, uint32_t ring,
                        const struct slice_notice *notice) {
    ordering->builder->span.times_ns.count = notice->offset;
    if (notice->offset)
        builder_set_time(ordering->builder, time_at(ordering, notice->offset - 1));
    interpreter_take(ordering->interpreter, ring, notice->header, notice->fields, notice->time_ns);
}

static void take_steps(const struct ordering *ordering) {
    struct interpreter *interpreter = ordering->interpreter;
    struct builder *builder = ordering->builder;
    const struct origins *origins = &ordering->pairing->origins;
    size_t notices_taken = 0, frames_taken = 0;
    array_each (step, &origins->steps) {
        if (step->kind == STEP_NOTICE) {
            take_notice(ordering, step->ring, &origins->notices.items[notices_taken++]);
            continue;
        }
        struct ring_state *ring = &interpreter->rings.items[step->ring];
        struct stack_id *stack = NULL;
        if (step->origin != ORIGIN_NONE) {
            struct paired_origin *origin = &ordering->span->origins.items[step->origin];
            origin->thread = ring->thread;
            origin->scope = ring->scope;
            stack = &origin->stack;
            if (step->kind == STEP_NUMBERED_ORIGIN)
                *stack = ring_stack_numbered(&ring->stack, step->number);
        }
        if (step->kind == STEP_CHANGE_STACK || step->kind == STEP_BIND_NUMBER) {
            change_stack(ordering, step, origins->frames.items + frames_taken, stack);
            frames_taken += step->frame_count;
        }
        if (step->kind == STEP_BIND_NUMBER)
            stack_queue_bind(&interpreter->stacks, &ring->stack, step->number);
    }
    stack_queue_settle(&interpreter->stacks);

    for (uint32_t id = 0; id < ordering->span->origins.count; id++) {
        struct paired_origin *origin = &ordering->span->origins.items[id];
        if (ordering->pairing->origins.sources.items[id].allocates)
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
            old_growth = paired_birth_growth(&span->births.items[open->old_place]);
        else if (birth->size > span->older_blocks.items[open->old_place].size)
            old_growth = span->older_blocks.items[open->old_place].growth;
        else
            continue;
        birth->offset_and_growth |= (uint32_t)min_u64(old_growth + 1, BLOCK_MAX_GROWTH);
    }
}

static void complete_deaths(const struct ordering *ordering) {
    struct builder *builder = ordering->builder;
    const struct paired_span *span = ordering->span;
    for (size_t i = 0; i < span->older_ends.count; i++) {
        struct paired_end *end = &span->older_ends.items[i];
        if (LIKELY(!(end->offset_and_flags & BLOCK_IS_TEMPORARY)))
            continue;
        struct thread_id thread = span->origins.items[end->origin].thread;
        if (ordering->tracker->threads.items[thread.value].after_last_birth !=
            span->older_blocks.items[i].birth + 1u)
            end->offset_and_flags &= ~(uint32_t)BLOCK_IS_TEMPORARY;
    }
    // The bookmarks look there for the dead that they must keep.
    for (size_t i = 0; builder->bookmarks.positions.count && i < span->older_ends.count; i++) {
        uint64_t position = builder->span.position + paired_end_offset(span->older_ends.items[i]);
        array_push(&builder->span.deaths, (struct block_life){.block = span->older_blocks.items[i],
                                                              .death.position = position});
    }
}

// The tracker's lists of blocks by address and by size, for the few that it keeps them of.
__attribute__((noinline)) static void list_survivor(const struct ordering *ordering,
                                                    struct heap_id heap,
                                                    const struct paired_birth *birth) {
    struct builder *builder = ordering->builder;
    struct tracker *tracker = ordering->tracker;
    builder->span.times_ns.count = paired_birth_offset(birth);
    address_list_add(&tracker_heap(tracker, heap)->list, builder, heap, birth->address);
    if (containers_want(&tracker->containers, birth->size))
        containers_add(&tracker->containers, builder, heap, birth->address, birth->size);
}

static void complete_survivors(const struct ordering *ordering) {
    const struct paired_span span = *ordering->span;
    const struct containers *containers = &ordering->tracker->containers;
    struct block *blocks = ordering->builder->live.blocks.items;
    const uint32_t *places = ordering->places.items;
    const uint64_t position = ordering->builder->span.position;
    bool keeps_lists = false;
    for (size_t i = 0; i < ordering->pairing->origins.heap_numbers.count; i++)
        keeps_lists |= !tracker_heap(ordering->tracker, ordering->heaps[i].id)->list.is_dropped;
    for (size_t i = 0, count = span.survivors.count; i < count; i++) {
        size_t later = i + SLOT_AHEAD < count ? i + SLOT_AHEAD : i;
        __builtin_prefetch(&blocks[places[later]], 1);
        __builtin_prefetch(&blocks[places[later]].scope, 1);
        __builtin_prefetch(&span.births.items[span.survivors.items[later]]);
        const struct paired_birth *birth = &span.births.items[span.survivors.items[i]];
        const struct paired_origin *origin = &span.origins.items[paired_birth_origin(birth)];
        if (UNLIKELY(keeps_lists || containers_want(containers, birth->size)))
            list_survivor(ordering, heap_of(ordering, paired_birth_origin(birth)), birth);
        uint32_t offset = paired_birth_offset(birth);
        builder_fill_block(
            &blocks[places[i]],
            &(struct new_block){.address = birth->address,
                                .size = birth->size,
                                .site = origin->site,
                                .thread = origin->thread,
                                .scope = origin->scope,
                                .growth = paired_birth_growth(birth),
                                .is_from_realloc = paired_birth_is_from_realloc(birth)},
            position + offset, paired_span_tick(&span, offset) * PAIRING_TICK_NS);
    }
}

static void update_threads(const struct ordering *ordering) {
    const struct paired_span *span = ordering->span;
    uint64_t position = ordering->builder->span.position;
    array_each (tenancy, &ordering->pairing->origins.tenancies) {
        if (tenancy->any_origin == ORIGIN_NONE)
            continue;
        struct thread_id id = span->origins.items[tenancy->any_origin].thread;
        struct tracked_thread *thread = &ordering->tracker->threads.items[id.value];
        if (tenancy->last_birth)
            thread->after_last_birth =
                position + paired_birth_offset(&span->births.items[tenancy->last_birth - 1]) + 1;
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
        .heaps = memory_zeroed(pairing->origins.heap_numbers.count, sizeof *ordering.heaps)};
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
