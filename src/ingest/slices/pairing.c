#include "ingest/slices/pairing.h"

#include "trace/model/note.h"
#include "trace/write/file/block_writer.h"
#include "trace/write/live_table.h"

#define KIND_BIT(kind) (UINT64_C(1) << (kind))

_Static_assert(WIRE_KIND_COUNT <= 64, "a word has a bit for each kind");

static const uint64_t ALLOCATING_KINDS =
    KIND_BIT(WIRE_ALLOCATE) | KIND_BIT(WIRE_ALLOCATE_ALIGNED) | KIND_BIT(WIRE_REALLOCATE);
static const uint64_t FREEING_KINDS =
    KIND_BIT(WIRE_FREE) | KIND_BIT(WIRE_FREE_BARE) | KIND_BIT(WIRE_REALLOCATE_BEGIN);

static const uint64_t CODE_KINDS = KIND_BIT(WIRE_MODULE_LOAD) | KIND_BIT(WIRE_MODULE_UNLOAD) |
                                   KIND_BIT(WIRE_SCRIPT_FUNCTION) | KIND_BIT(WIRE_CODE_LOAD) |
                                   KIND_BIT(WIRE_CODE_UNLOAD);

// The interpreter accepts any of these that has its fields, and does the same with it whatever
// blocks are live. A kind that is not listed is safe, and only slower.
static const uint64_t HARMLESS_KINDS =
    KIND_BIT(WIRE_STACK) | KIND_BIT(WIRE_STACK_NUMBER) | KIND_BIT(WIRE_THREAD) |
    KIND_BIT(WIRE_THREAD_NAME) | KIND_BIT(WIRE_SCOPE_ENTER) | KIND_BIT(WIRE_SCOPE) |
    KIND_BIT(WIRE_MARK) | KIND_BIT(WIRE_GAME_FRAME) | KIND_BIT(WIRE_RESERVE) |
    KIND_BIT(WIRE_RELEASE) | KIND_BIT(WIRE_COMMIT) | KIND_BIT(WIRE_DECOMMIT) | KIND_BIT(WIRE_MAP) |
    KIND_BIT(WIRE_UNMAP) | KIND_BIT(WIRE_REMAP_BEGIN) | KIND_BIT(WIRE_REMAP) |
    KIND_BIT(WIRE_RESIDENT) | KIND_BIT(WIRE_ARENA) | KIND_BIT(WIRE_RSS_READING) |
    KIND_BIT(WIRE_WARNING);

bool pairing_allows_kinds(uint64_t kinds) {
    return !(kinds & ~(ALLOCATING_KINDS | FREEING_KINDS | CODE_KINDS | HARMLESS_KINDS));
}

// A slice's blocks then add up to less than a signed word holds.
static const uint64_t MOST_BLOCK_BYTES = INT64_MAX >> (TABLE_ROW_BITS + 1);

void pairing_free(struct pairing *pairing) {
    paired_span_free(&pairing->span);
    origins_free(&pairing->origins);
    array_free(&pairing->level_runs);
    array_free(&pairing->older_keys);
    array_free(&pairing->survivor_keys);
    array_free(&pairing->used_keys);
    array_free(&pairing->first_users);
    array_free(&pairing->open_growths);
    address_table_free(&pairing->addresses);
    slice_reader_free(&pairing->reader);
}

static void clear(struct pairing *pairing, size_t most_operations) {
    struct paired_span *span = &pairing->span;
    span->ticks.count = span->origins.count = span->births.count = span->survivors.count = 0;
    span->older_ends.count = pairing->level_runs.count = pairing->open_growths.count = 0;
    pairing->realloc_count = pairing->reallocs_begun = pairing->queued_count = 0;
    pairing->births_queued = 0;
    pairing->level_run = (struct level_run){0};
    pairing->has_tick = false;
    pairing->most_operations = most_operations;
    origins_begin(&pairing->origins, span);
    address_table_clear(&pairing->addresses, most_operations);

    // The limit is checked as the queue is emptied. The lists get a spare item, for list_births().
    array_reserve(&span->ticks, most_operations + COUNT_OF(pairing->queue));
    array_reserve(&span->births, most_operations);
    array_reserve(&span->older_ends, most_operations);
    array_reserve(&pairing->older_keys, most_operations);
    array_reserve(&span->locals, most_operations + 1);
    array_reserve(&span->survivors, most_operations + 1);
    array_reserve(&pairing->first_users, most_operations + 1);
}

// Blocks

// `old_slot` is that of the realloc's old address, as it was.
__attribute__((noinline)) static void note_growth(struct pairing *pairing, size_t place,
                                                  uint32_t old_slot, size_t death_count) {
    struct paired_birth *birth = &pairing->span.births.items[place];
    struct open_growth growth = {.birth = (uint32_t)place};
    birth->origin_and_flags |= PAIRED_IS_FROM_REALLOC;
    if (address_slot_state(old_slot) == ADDRESS_IS_NEW) {
        growth.is_old_older = true;
        growth.old_place = (uint32_t)death_count - 1;
    } else {
        growth.old_place = address_slot_place(old_slot);
        const struct paired_birth *old = &pairing->span.births.items[growth.old_place];
        if (birth->size <= old->size)
            return;
        if (!paired_birth_is_from_realloc(old)) {
            birth->offset_and_growth |= 1;
            return;
        }
    }
    array_push(&pairing->open_growths, growth);
}

static inline struct paired_end end_of(const struct queued_operation *operation, uint32_t offset,
                                       bool is_temporary) {
    bool is_by_realloc = wire_header_kind(operation->header) == WIRE_REALLOCATE_BEGIN;
    uint32_t flags = block_flags_of_death(is_by_realloc ? DEATH_BY_REALLOC : DEATH_BY_FREE,
                                          wire_header_form(operation->header), is_temporary);
    return (struct paired_end){.origin = found_origin_id(operation->origin),
                               .offset_and_flags = offset << PAIRED_FLAG_BITS | flags};
}

static inline struct live_key live_key_of(uint32_t heap, uint64_t address) {
    return (struct live_key){
        .address = address, .hash = live_hash_of_address(address), .heap = heap};
}

static inline void end_level_run(struct pairing *pairing, struct level_run *run, uint32_t heap) {
    array_reserve(&pairing->level_runs, pairing->level_runs.count + 1);
    // Member by member, so that the run can stay in registers.
    struct level_run *ended = &pairing->level_runs.items[pairing->level_runs.count++];
    ended->change_bytes = run->change_bytes;
    ended->rise_bytes = run->rise_bytes;
    ended->peak_end = run->peak_end;
    ended->older_deaths = run->older_deaths;
    ended->heap = run->heap;
    *run = (struct level_run){.heap = heap};
}

// False if the slice is not plain. What changes with each operation is kept in locals, which the
// stores to the tables cannot alias.
__attribute__((noinline)) static bool empty_queue(struct pairing *pairing) {
    struct paired_span *span = &pairing->span;
    if (span->ticks.count > pairing->most_operations)
        return false;
    const struct address_table addresses = pairing->addresses;
    struct paired_birth *births = span->births.items;
    struct live_key *older_keys = pairing->older_keys.items;
    size_t birth_count = span->births.count, death_count = span->older_ends.count;
    uint32_t offset = (uint32_t)(span->ticks.count - pairing->queued_count), freed_slot = 0;
    struct level_run run = pairing->level_run;

    const struct queued_operation *end = pairing->queue + pairing->queued_count;
    for (const struct queued_operation *next = pairing->queue; next < end; next++, offset++) {
        uint32_t *slot =
            address_table_find(addresses, births, older_keys, next->key, next->address);
        enum address_state state = address_slot_state(*slot);
        unsigned kind = wire_header_kind(next->header);
        if (UNLIKELY(found_origin_heap(next->origin) != run.heap))
            end_level_run(pairing, &run, found_origin_heap(next->origin));

        if (ALLOCATING_KINDS >> kind & 1) {
            if (UNLIKELY(state == ADDRESS_IS_LIVE || next->size > MOST_BLOCK_BYTES))
                return false;
            *slot = address_slot(next->key, ADDRESS_IS_LIVE, birth_count);
            uint32_t flags = wire_header_form(next->header) |
                             (state == ADDRESS_IS_NEW) * (uint32_t)PAIRED_IS_FIRST_AT_ADDRESS;
            births[birth_count++] = (struct paired_birth){
                .address = next->address,
                .size = next->size,
                .origin_and_flags = found_origin_id(next->origin) << PAIRED_FLAG_BITS | flags,
                .offset_and_growth = offset << PAIRED_FLAG_BITS};
            if (UNLIKELY(kind == WIRE_REALLOCATE))
                note_growth(pairing, birth_count - 1, freed_slot, death_count);
            run.change_bytes += (int64_t)next->size;
            run.peak_end = run.change_bytes > run.rise_bytes ? offset + 1 : run.peak_end;
            run.rise_bytes = run.change_bytes > run.rise_bytes ? run.change_bytes : run.rise_bytes;
            continue;
        }
        freed_slot = *slot;
        if (state == ADDRESS_IS_NEW) {
            if (run.change_bytes | run.rise_bytes)
                end_level_run(pairing, &run, run.heap);
            run.older_deaths++;
            *slot = address_slot(next->key, ADDRESS_WAS_INHERITED, death_count);
            older_keys[death_count] = live_key_of(run.heap, next->address);
            span->older_ends.items[death_count++] = end_of(next, offset, next->last_birth == 0);
            continue;
        }
        uint32_t place = address_slot_place(freed_slot);
        if (UNLIKELY(state != ADDRESS_IS_LIVE) ||
            UNLIKELY(!call_forms_match(paired_birth_form(&births[place]),
                                       wire_header_form(next->header))))
            return false;
        *slot = address_slot(next->key, ADDRESS_WAS_FREED, place);
        births[place].end = end_of(next, offset, next->last_birth == place + 1);
        run.change_bytes -= (int64_t)births[place].size;
    }
    pairing->level_run = run;
    span->births.count = birth_count;
    span->older_ends.count = pairing->older_keys.count = death_count;
    pairing->queued_count = 0;
    return true;
}

// Calls

static void advance_time(struct pairing *pairing, uint64_t time_ns) {
    uint64_t tick = time_ns / PAIRING_TICK_NS;
    if (UNLIKELY(!pairing->has_tick)) {
        pairing->has_tick = true;
        pairing->span.first_tick = pairing->last_tick = tick;
    }
    pairing->last_tick = max_u64(pairing->last_tick, tick);
}

__attribute__((always_inline)) static inline void
fill_operation(struct queued_operation *operation, struct address_table addresses, uint64_t header,
               struct wire_range block, struct found_origin origin) {
    struct address_key key = address_key_of(found_origin_heap(origin), block.address);
    __builtin_prefetch(&addresses.slots[key.home & addresses.mask]);
    operation->address = block.address;
    operation->size = block.size_bytes;
    operation->header = header;
    operation->key = key;
    operation->origin = origin;
}

__attribute__((always_inline)) static inline void
queue_operation(struct pairing *pairing, struct tenancy *tenancy, uint64_t header,
                struct wire_range block, struct found_origin origin) {
    struct paired_span *span = &pairing->span;
    struct queued_operation *operation = &pairing->queue[pairing->queued_count++];
    fill_operation(operation, pairing->addresses, header, block, origin);
    operation->last_birth = tenancy->last_birth;
    bool is_birth = ALLOCATING_KINDS >> wire_header_kind(header) & 1;
    pairing->births_queued += is_birth;
    tenancy->last_birth = is_birth ? pairing->births_queued : tenancy->last_birth;
    span->ticks.items[span->ticks.count++] = (uint32_t)(pairing->last_tick - span->first_tick);
}

static bool take_call(struct pairing *pairing, struct ring_view *ring, uint64_t header,
                      const uint64_t *fields) {
    enum wire_kind kind = wire_header_kind(header);
    // A free has no size, but there are spare words after the last record.
    struct wire_range block = *(const struct wire_range *)fields;
    struct found_origin origin = origins_find(&pairing->origins, ring, header, fields);
    // What address 0 means depends on the heap.
    if (UNLIKELY(found_origin_id(origin) == ORIGIN_NONE || !block.address))
        return false;
    struct tenancy *tenancy = origins_tenancy(&pairing->origins, ring);
    tenancy->is_reallocating = kind == WIRE_REALLOCATE_BEGIN;
    if (kind == WIRE_REALLOCATE_BEGIN) {
        tenancy->realloc_origin = found_origin_id(origin);
        tenancy->realloc_offset = (uint32_t)pairing->span.ticks.count;
        tenancy->realloc_number = (uint32_t)++pairing->reallocs_begun;
        tenancy->realloc_address = block.address;
        return true;
    }
    if (kind == WIRE_REALLOCATE) {
        struct wire_range old = {.address = ((const struct wire_reallocate *)fields)->old_address};
        if (!old.address)
            return false;
        queue_operation(pairing, tenancy,
                        wire_header_in_form(WIRE_REALLOCATE_BEGIN, wire_header_form(header)), old,
                        origin);
        pairing->realloc_count++;
    }
    queue_operation(pairing, tenancy, header, block, origin);
    return true;
}

// Any record. False if the slice is not plain.
static bool take_record(struct pairing *pairing, struct ring_view *ring, const uint64_t *record,
                        uint64_t time_ns) {
    uint64_t header = record[0];
    const uint64_t *fields = record + WIRE_HEADER_WORDS;
    enum wire_kind kind = wire_header_kind(header);
    if (UNLIKELY(!wire_has_its_fields(header)))
        return false;
    if (LIKELY(wire_layout_of(kind).is_heap_call)) {
        advance_time(pairing, time_ns);
        return take_call(pairing, ring, header, fields);
    }
    if (!pairing_allows_kinds(KIND_BIT(kind)))
        return false;
    if (wire_layout_of(kind).tail == WIRE_TAIL_STACK)
        return origins_take_stack(&pairing->origins, ring, header, fields);
    if (kind != WIRE_SCOPE && kind != WIRE_SCOPE_ENTER)
        advance_time(pairing, time_ns);
    origins_take_notice(&pairing->origins, ring,
                        (struct slice_notice){.fields = fields,
                                              .header = header,
                                              .time_ns = time_ns,
                                              .offset = (uint32_t)pairing->span.ticks.count});
    return true;
}

// The way of nearly all records: a malloc or a free whose header has been seen before, and so is
// sound. It does what take_record() would, with no branch on the kind, which comes in no order that
// could be predicted. Returns the first record that it has not taken.
__attribute__((noinline)) static const uint64_t *
take_known_calls(struct pairing *pairing, const struct ring_view *ring,
                 const struct slice_batch *batch, struct run_cursor *run, uint64_t last_stamp) {
    enum { MOST_WORDS = WIRE_HEADER_WORDS + sizeof(struct wire_range) / sizeof(uint64_t) };
    const struct recent_origin *recent = pairing->origins.recent;
    const uint32_t context = ring->context, first_recent = ring->first_recent;
    const struct address_table addresses = pairing->addresses;
    const struct slice_batch clock = *batch;
    struct tenancy *tenancy = origins_tenancy(&pairing->origins, ring);
    uint32_t last_birth = tenancy->last_birth, births = pairing->births_queued;
    uint64_t last_tick = pairing->last_tick, first_tick = pairing->span.first_tick;
    uint32_t *tick = pairing->span.ticks.items + pairing->span.ticks.count;
    struct queued_operation *first = pairing->queue + pairing->queued_count, *next = first;
    const uint64_t *record = run->next, *end = run->end, *ahead = run->ahead;

    for (; next < pairing->queue + PAIRING_QUEUE_OPERATIONS && end - record >= MOST_WORDS; next++) {
        uint64_t header = record[0], stamp = record[WIRE_STAMP_WORD];
        const struct wire_range *block = (const void *)(record + WIRE_HEADER_WORDS);
        const struct recent_origin *known = &recent[origins_recent_place(first_recent, header)];
        if (UNLIKELY(known->header != header || known->context != context || stamp > last_stamp ||
                     !block->address || wire_header_kind(header) > WIRE_FREE_BARE))
            break;
        record += wire_header_words(header);
        if (ahead < end) {
            __builtin_prefetch(&recent[origins_recent_place(first_recent, *ahead)]);
            ahead += wire_header_words(*ahead);
        }
        last_tick = max_u64(last_tick, slice_batch_time_ns(&clock, stamp) / PAIRING_TICK_NS);
        *tick++ = (uint32_t)(last_tick - first_tick);
        fill_operation(next, addresses, header, *block, known->origin);
        next->last_birth = last_birth;
        bool is_birth = wire_header_kind(header) == WIRE_ALLOCATE;
        births += is_birth;
        last_birth = is_birth ? births : last_birth;
    }
    run->ahead = ahead;
    tenancy->last_birth = last_birth;
    tenancy->is_reallocating &= next == first;
    pairing->births_queued = births;
    pairing->last_tick = last_tick;
    pairing->queued_count += (size_t)(next - first);
    pairing->span.ticks.count += (size_t)(next - first);
    return record;
}

// A program with thousands of stacks finds their origins in no near cache. So a second cursor runs
// some records ahead and fetches them.
static inline void look_ahead(const struct pairing *pairing, const struct ring_view *ring,
                              struct run_cursor *run) {
    enum { WORDS_AHEAD = 48 };
    const struct recent_origin *recent = pairing->origins.recent;
    while (run->ahead < run->end && run->ahead - run->next < WORDS_AHEAD) {
        __builtin_prefetch(&recent[origins_recent_place(ring->first_recent, *run->ahead)]);
        run->ahead += max_u64(wire_header_words(*run->ahead), 1);
    }
}

static bool take_run(void *context, const struct slice_batch *batch, struct run_cursor *run,
                     uint64_t last_stamp) {
    struct pairing *pairing = context;
    struct ring_view *ring = origins_ring(&pairing->origins, run->ring);
    do {
        const uint64_t *record = run->next;
        unsigned kind = wire_header_kind(*record);
        if (kind == WIRE_FREE_BARE || (wire_header_is_numbered(*record) && kind < WIRE_FREE_BARE)) {
            look_ahead(pairing, ring, run);
            run->next = take_known_calls(pairing, ring, batch, run, last_stamp);
        }
        if (run->next == record) {
            if (!slice_run_has_record(batch, run) ||
                !take_record(pairing, ring, record,
                             slice_batch_time_ns(batch, record[WIRE_STAMP_WORD])))
                return false;
            run->next += wire_header_words(*record);
            run->ahead = run->ahead < run->next ? run->next : run->ahead;
        }
        if (pairing->queued_count >= PAIRING_QUEUE_OPERATIONS && !empty_queue(pairing))
            return false;
    } while (slice_run_goes_on(run, last_stamp));
    return true;
}

static void list_keys(const struct pairing *pairing, const u32_array *places,
                      live_key_array *keys) {
    const struct paired_birth *births = pairing->span.births.items;
    const struct origin_source *sources = pairing->origins.sources.items;
    bool has_heaps = pairing->origins.heap_numbers.count > 1;
    array_reserve(keys, places->count);
    keys->count = places->count;
    for (size_t i = 0, count = places->count; i < count; i++) {
        const struct paired_birth *birth = &births[places->items[i]];
        keys->items[i] =
            live_key_of(has_heaps ? sources[paired_birth_origin(birth)].heap : 0, birth->address);
    }
}

// With no branch: each list gets every block, and moves on only past those that belong there.
static void list_births(struct pairing *pairing) {
    struct paired_span *span = &pairing->span;
    uint32_t *locals = span->locals.items, *survivors = span->survivors.items;
    uint32_t *first_users = pairing->first_users.items;
    size_t local_count = 0, user_count = 0, count = span->births.count;
    for (size_t place = 0; place < count; place++) {
        const struct paired_birth *birth = &span->births.items[place];
        size_t is_local = !paired_birth_survives(birth);
        size_t is_first = (birth->origin_and_flags & PAIRED_IS_FIRST_AT_ADDRESS) != 0;
        locals[local_count] = survivors[place - local_count] = (uint32_t)place;
        first_users[user_count] = (uint32_t)place;
        local_count += is_local;
        user_count += is_local & is_first;
    }
    span->locals.count = local_count;
    span->survivors.count = count - local_count;
    pairing->first_users.count = user_count;
    list_keys(pairing, &span->survivors, &pairing->survivor_keys);
    list_keys(pairing, &pairing->first_users, &pairing->used_keys);
}

bool pairing_run(struct pairing *pairing, const struct slice *slice, size_t most_operations) {
    struct paired_span *span = &pairing->span;
    clear(pairing, most_operations);
    if (!slice_merge(&pairing->reader, slice, take_run, pairing) || !empty_queue(pairing) ||
        span->ticks.count == 0 || pairing->last_tick - span->first_tick > UINT32_MAX)
        return false;
    origins_end(&pairing->origins);
    array_push(&pairing->level_runs, pairing->level_run);
    pairing->free_count = span->ticks.count - span->births.count - pairing->realloc_count;
    list_births(pairing);
    return true;
}
