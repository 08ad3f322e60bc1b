#include "ingest/slices/pairing.h"
#include "trace/model/format.h"
#include "trace/model/note.h"

#include <string.h>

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
    KIND_BIT(WIRE_RESIDENT) | KIND_BIT(WIRE_RSS_READING) | KIND_BIT(WIRE_WARNING);

bool pairing_allows_kinds(uint64_t kinds) {
    return !(kinds & ~(ALLOCATING_KINDS | FREEING_KINDS | CODE_KINDS | HARMLESS_KINDS));
}

void pairing_free(struct pairing *pairing) {
    paired_span_free(&pairing->span);
    array_free(&pairing->sources);
    array_free(&pairing->heap_numbers);
    array_free(&pairing->byte_changes);
    array_free(&pairing->changed_heaps);
    array_free(&pairing->used_addresses);
    array_free(&pairing->open_growths);
    array_free(&pairing->tenancies);
    array_free(&pairing->steps);
    array_free(&pairing->frames);
    array_each (ring, &pairing->rings) {
        array_free(&ring->frames);
        array_free(&ring->hashes);
        array_free(&ring->bindings);
    }
    array_free(&pairing->rings);
    map_free(&pairing->heap_places);
    stack_memo_free(&pairing->origin_ids);
    address_table_free(&pairing->addresses);
    slice_reader_free(&pairing->reader);
}

static void clear(struct pairing *pairing, size_t most_operations) {
    struct paired_span *span = &pairing->span;
    array_each (tenancy, &pairing->tenancies)
        pairing->rings.items[tenancy->ring].tenancy = 0;
    span->ticks.count = span->origins.count = span->births.count = span->survivors.count = 0;
    span->deaths.count = pairing->sources.count = pairing->heap_numbers.count = 0;
    pairing->used_addresses.count = pairing->open_growths.count = pairing->tenancies.count = 0;
    pairing->steps.count = pairing->frames.count = 0;
    pairing->free_count = pairing->reallocs_begun = pairing->queued_count = 0;
    pairing->has_tick = false;
    pairing->most_operations = most_operations;
    map_free(&pairing->heap_places);
    stack_memo_clear(&pairing->origin_ids);
    address_table_clear(&pairing->addresses);

    // The limit is checked once for each queue of calls, and a realloc is two operations.
    size_t room = most_operations + 2 * PAIRING_QUEUE_CALLS;
    array_reserve(&span->ticks, room);
    array_reserve(&span->births, room);
    array_reserve(&span->deaths, room);
    array_reserve(&span->survivors, room);
    array_reserve(&pairing->byte_changes, room);
    array_reserve(&pairing->changed_heaps, room);
    array_reserve(&pairing->used_addresses, room);
}

// Rings and their stacks

static inline struct tenancy *tenancy_of(const struct pairing *pairing,
                                         const struct ring_view *ring) {
    return &pairing->tenancies.items[ring->tenancy - 1];
}

static struct stack_hash first_hash(const struct ring_view *ring, uint32_t depth) {
    return stack_hash_add((struct stack_hash)STACK_HASH_OF_NOTHING, map_key(ring->tenancy, depth));
}

static void make_room(struct ring_view *ring, size_t depth) {
    array_reserve(&ring->hashes, depth + 1);
    array_reserve(&ring->frames, ring->hashes.capacity + SLICE_SPARE_WORDS);
}

static void lower_base(struct ring_view *ring, uint32_t base) {
    ring->base = base;
    ring->hashes.items[base] = first_hash(ring, base);
}

static void learn_depth(struct ring_view *ring, uint32_t depth) {
    ring->knows_depth = true;
    ring->depth = ring->frame_count = ring->told = depth;
    make_room(ring, depth);
    lower_base(ring, depth);
}

// The queue must be empty.
static struct ring_view *begin_tenancy(struct pairing *pairing, struct tenancy tenancy) {
    array_extend(&pairing->rings, tenancy.ring + (size_t)1);
    struct ring_view *ring = &pairing->rings.items[tenancy.ring];
    tenancy.any_origin = PAIRING_NO_ORIGIN;
    array_push(&pairing->tenancies, tenancy);
    ring->tenancy = (uint32_t)pairing->tenancies.count;
    ring->knows_depth = false;
    ring->base = UINT32_MAX;
    ring->scope = 0;
    if (!tenancy.is_inherited)
        learn_depth(ring, 0);
    return ring;
}

// False if the ring's stack is not that deep, or would be too deep.
__attribute__((cold)) static bool prepare_stack(struct pairing *pairing, struct ring_view *ring,
                                                uint32_t keep, size_t depth) {
    if (!ring->knows_depth) {
        tenancy_of(pairing, ring)->needs_thread = true;
        tenancy_of(pairing, ring)->needed_depth = keep;
        learn_depth(ring, keep);
    }
    if (keep > ring->depth || depth > WIRE_MAX_FRAMES + 1)
        return false;
    make_room(ring, depth);
    if (keep < ring->base)
        lower_base(ring, keep);
    return true;
}

// Of a record that has its fields and a stack. False if that makes no sense.
__attribute__((always_inline)) static inline bool
hash_stack(struct pairing *pairing, struct ring_view *ring, uint64_t header, const uint64_t *fields,
           struct stack_hash *result) {
    uint32_t keep = wire_header_keep(header);
    size_t count = wire_tail_words(header), depth = keep + count;
    if (UNLIKELY(keep < ring->base || keep > ring->depth || depth >= ring->hashes.capacity ||
                 depth > WIRE_MAX_FRAMES) &&
        !prepare_stack(pairing, ring, keep, depth))
        return false;
    ring->depth = (uint32_t)depth;
    const uint64_t *frames = fields + wire_layout_of(wire_header_kind(header)).field_words;
    struct stack_hash *hashes = ring->hashes.items + keep, hash = hashes[0];
    for (size_t i = 0; i < count; i++)
        hashes[i + 1] = hash = stack_hash_add(hash, frames[i]);
    *result = hash;
    return true;
}

// Of a record whose stack has been hashed.
static inline void copy_frames(struct ring_view *ring, uint64_t header, const uint64_t *fields) {
    uint32_t keep = wire_header_keep(header);
    size_t count = wire_tail_words(header), done = 0;
    const uint64_t *frames = fields + wire_layout_of(wire_header_kind(header)).field_words;
    uint64_t *copy = ring->frames.items + keep;
    ring->told = keep < ring->told ? keep : ring->told;
    ring->frame_count = keep + (uint32_t)count;
    // Most changes take one turn, so the branch is predicted where one on `count` would not be.
    do
        memcpy(copy + done, frames + done, SLICE_SPARE_WORDS * sizeof *frames);
    while ((done += SLICE_SPARE_WORDS) < count);
}

// Brings the interpreter's stack of the ring up to date, if `has_stack`.
static void add_stack_step(struct pairing *pairing, struct ring_view *ring, bool has_stack,
                           uint32_t origin) {
    struct pairing_step step = {.ring = (uint32_t)(ring - pairing->rings.items), .origin = origin};
    if (has_stack) {
        step.has_stack = true;
        step.keep = ring->told;
        step.first_frame = (uint32_t)pairing->frames.count;
        step.frame_count = ring->frame_count - ring->told;
        array_reserve(&pairing->frames, pairing->frames.count + step.frame_count + 1);
        memcpy(pairing->frames.items + pairing->frames.count, ring->frames.items + ring->told,
               step.frame_count * sizeof(uint64_t));
        pairing->frames.count += step.frame_count;
        ring->told = ring->frame_count;
    }
    array_push(&pairing->steps, step);
}

// Origins

static inline uint8_t alignment_of(uint64_t header, const uint64_t *fields) {
    return UNLIKELY(wire_header_kind(header) == WIRE_ALLOCATE_ALIGNED)
               ? alignment_shift_of(((const struct wire_aligned *)fields)->alignment_bytes)
               : 0;
}

// PAIRING_NO_ORIGIN when there are too many heaps.
__attribute__((noinline)) static uint32_t add_origin(struct pairing *pairing,
                                                     const struct queued_call *call) {
    enum wire_kind kind = wire_header_kind(call->header);
    uint32_t heap_number = wire_header_heap(call->header);
    uint32_t heap_place = map_get(&pairing->heap_places, heap_number);
    if (!heap_place) {
        array_push(&pairing->heap_numbers, heap_number);
        heap_place = (uint32_t)pairing->heap_numbers.count;
        map_put(&pairing->heap_places, heap_number, heap_place);
    }
    uint32_t origin = (uint32_t)pairing->span.origins.count;
    struct call_details details = {.form = (uint8_t)wire_header_form(call->header),
                                   .alignment_shift = alignment_of(call->header, call->fields)};
    array_push(&pairing->span.origins, (struct paired_origin){.details = details});
    array_push(&pairing->sources,
               (struct origin_source){.heap = (uint16_t)(heap_place - 1),
                                      .allocates = (ALLOCATING_KINDS & KIND_BIT(kind)) != 0});
    stack_memo_put(&pairing->origin_ids, call->origin_key, (struct stack_id){origin + 1});
    bool is_numbered = wire_header_is_numbered(call->header);
    add_stack_step(pairing, call->ring, kind != WIRE_FREE_BARE && !is_numbered, origin);
    array_last(&pairing->steps)->is_numbered = is_numbered;
    array_last(&pairing->steps)->number = wire_header_keep(call->header);
    tenancy_of(pairing, call->ring)->needs_thread = true;
    tenancy_of(pairing, call->ring)->any_origin = origin;
    return heap_place <= UINT16_MAX ? origin : PAIRING_NO_ORIGIN;
}

// Blocks

struct call {
    struct tenancy *tenancy;
    uint32_t origin, heap_number, tick;
};

// Returns its offset.
static inline uint32_t add_operation(struct pairing *pairing, struct call call, uint64_t change) {
    size_t offset = pairing->span.ticks.count++;
    pairing->span.ticks.items[offset] = call.tick;
    pairing->byte_changes.items[offset] = change;
    pairing->changed_heaps.items[offset] =
        pairing->heap_numbers.count > 1 ? pairing->sources.items[call.origin].heap : 0;
    return (uint32_t)offset;
}

// NULL if the address is live.
__attribute__((always_inline)) static inline struct paired_birth *
begin_block(struct pairing *pairing, struct call call, uint64_t address, uint64_t size) {
    struct address_slot *slot = address_table_find(&pairing->addresses, call.heap_number, address);
    bool is_first = slot->state == ADDRESS_IS_NEW;
    if (UNLIKELY(!is_first & (slot->state != ADDRESS_IS_FREE)))
        return NULL;
    uint32_t place = (uint32_t)pairing->span.births.count++;
    slot->state = call.tenancy->last_birth = place + 1;
    struct paired_birth *birth = &pairing->span.births.items[place];
    *birth = (struct paired_birth){.address = address,
                                   .size = size,
                                   .origin = call.origin,
                                   .offset = add_operation(pairing, call, size) % TABLE_MAX_ROWS,
                                   .is_first_at_address = is_first};
    return birth;
}

// Returns the state that the address had. If that is ADDRESS_IS_FREE, the slice is not plain.
__attribute__((always_inline)) static inline uint32_t
end_block(struct pairing *pairing, struct call call, uint64_t address, bool is_by_realloc) {
    struct address_slot *slot = address_table_find(&pairing->addresses, call.heap_number, address);
    uint32_t state = slot->state;
    slot->state = ADDRESS_IS_FREE;
    if (state == ADDRESS_IS_NEW) {
        struct paired_death *death = &pairing->span.deaths.items[pairing->span.deaths.count++];
        death->block.address = address;
        death->end = (struct paired_end){.origin = call.origin,
                                         .offset = add_operation(pairing, call, 0) % TABLE_MAX_ROWS,
                                         .is_by_realloc = is_by_realloc,
                                         .is_temporary = call.tenancy->last_birth == 0};
    } else if (LIKELY(state != ADDRESS_IS_FREE)) {
        struct paired_birth *birth = &pairing->span.births.items[state - 1];
        birth->end = (struct paired_end){.origin = call.origin,
                                         .offset = add_operation(pairing, call, 0 - birth->size) %
                                                   TABLE_MAX_ROWS,
                                         .is_by_realloc = is_by_realloc,
                                         .is_temporary = call.tenancy->last_birth == state};
    }
    return state;
}

static bool reallocate(struct pairing *pairing, struct call call,
                       const struct wire_reallocate *fields) {
    if (!fields->old_address)
        return false;
    uint32_t old_state = end_block(pairing, call, fields->old_address, true);
    struct paired_birth *birth = begin_block(pairing, call, fields->address, fields->size_bytes);
    if (old_state == ADDRESS_IS_FREE || !birth)
        return false;
    birth->is_from_realloc = true;
    struct open_growth growth = {.birth = (uint32_t)pairing->span.births.count - 1};
    if (old_state == ADDRESS_IS_NEW) {
        growth.is_old_older = true;
        growth.old_place = (uint32_t)pairing->span.deaths.count - 1;
    } else {
        const struct paired_birth *old = &pairing->span.births.items[old_state - 1];
        if (birth->size <= old->size)
            return true;
        if (!old->is_from_realloc) {
            birth->growth = 1;
            return true;
        }
        growth.old_place = old_state - 1;
    }
    array_push(&pairing->open_growths, growth);
    return true;
}

static void begin_realloc(struct pairing *pairing, struct call call, uint64_t address) {
    call.tenancy->realloc_origin = call.origin;
    call.tenancy->realloc_offset = (uint32_t)pairing->span.ticks.count;
    call.tenancy->realloc_number = (uint32_t)++pairing->reallocs_begun;
    call.tenancy->realloc_address = address;
}

// Calls

static inline bool take_call(struct pairing *pairing, const struct queued_call *queued) {
    enum wire_kind kind = wire_header_kind(queued->header);
    if (kind != WIRE_FREE_BARE && !wire_header_is_numbered(queued->header))
        copy_frames(queued->ring, queued->header, queued->fields);
    uint32_t known = stack_memo_get(&pairing->origin_ids, queued->origin_key).value;
    struct call call = {.tenancy = tenancy_of(pairing, queued->ring),
                        .origin = LIKELY(known) ? known - 1 : add_origin(pairing, queued),
                        .heap_number = wire_header_heap(queued->header),
                        .tick = queued->tick};
    // What address 0 means depends on the heap.
    uint64_t address = ((const struct wire_address *)queued->fields)->address;
    if (UNLIKELY(call.origin == PAIRING_NO_ORIGIN || !address))
        return false;

    call.tenancy->is_reallocating = kind == WIRE_REALLOCATE_BEGIN;
    if (kind == WIRE_ALLOCATE || UNLIKELY(kind == WIRE_ALLOCATE_ALIGNED))
        return begin_block(pairing, call, address,
                           ((const struct wire_range *)queued->fields)->size_bytes);
    if (LIKELY(kind == WIRE_FREE || kind == WIRE_FREE_BARE)) {
        pairing->free_count++;
        return end_block(pairing, call, address, false) != ADDRESS_IS_FREE;
    }
    if (kind == WIRE_REALLOCATE)
        return reallocate(pairing, call, (const struct wire_reallocate *)queued->fields);
    begin_realloc(pairing, call, address);
    return true;
}

__attribute__((noinline)) static bool empty_queue(struct pairing *pairing) {
    const struct queued_call *end = pairing->queue + pairing->queued_count;
    pairing->queued_count = 0;
    for (const struct queued_call *call = pairing->queue; call < end; call++)
        if (!take_call(pairing, call))
            return false;
    return pairing->span.ticks.count <= pairing->most_operations;
}

// False if the slice lasts too long.
static inline bool advance_time(struct pairing *pairing, uint64_t time_ns) {
    uint64_t tick = time_ns / PAIRING_TICK_NS;
    if (UNLIKELY(!pairing->has_tick)) {
        pairing->has_tick = true;
        pairing->span.first_tick = pairing->last_tick = tick;
    }
    pairing->last_tick = max_u64(pairing->last_tick, tick);
    return pairing->last_tick - pairing->span.first_tick <= UINT32_MAX;
}

// It has no branch on the usual kinds, which come in no order that could be predicted.
static inline bool queue_call(struct pairing *pairing, struct ring_view *ring, uint64_t header,
                              const uint64_t *fields, uint64_t time_ns) {
    struct stack_hash stack;
    if (UNLIKELY(!wire_has_its_fields(header) || !advance_time(pairing, time_ns)))
        return false;
    uint32_t number = wire_header_keep(header);
    if (wire_header_is_numbered(header))
        stack = stack_hash_add(
            first_hash(ring, UINT32_MAX),
            map_key(number < ring->bindings.count ? ring->bindings.items[number] : 0, number));
    else if (UNLIKELY(wire_header_kind(header) == WIRE_FREE_BARE))
        stack = first_hash(ring, UINT32_MAX);
    else if (!hash_stack(pairing, ring, header, fields, &stack))
        return false;
    // The alignment takes the place of the length, and the stack's hash that of `keep`.
    uint64_t how = (header & ~wire_header(0, 0xfff, WIRE_MAX_KEEP)) |
                   wire_header(0, alignment_of(header, fields), 0);
    struct stack_hash key = stack_hash_add(stack, how ^ ring->scope ^ pairing->code_changes);
    __builtin_prefetch(stack_memo_home(&pairing->origin_ids, key));
    __builtin_prefetch(address_table_slot(&pairing->addresses,
                                          address_table_home(wire_header_heap(header), fields[0])));
    pairing->queue[pairing->queued_count++] =
        (struct queued_call){.origin_key = key,
                             .ring = ring,
                             .fields = fields,
                             .header = header,
                             .tick = (uint32_t)(pairing->last_tick - pairing->span.first_tick)};
    return LIKELY(pairing->queued_count < PAIRING_QUEUE_CALLS) || empty_queue(pairing);
}

// Other records

static bool bind_number(struct pairing *pairing, struct ring_view *ring, uint64_t number) {
    if (number >= WIRE_STACK_NUMBERS)
        return false;
    array_extend(&ring->bindings, number + 1);
    ring->bindings.items[number]++;
    add_stack_step(pairing, ring, true, PAIRING_NO_ORIGIN);
    array_last(&pairing->steps)->is_numbered = true;
    array_last(&pairing->steps)->number = (uint32_t)number;
    return true;
}

__attribute__((noinline)) static bool take_notice(struct pairing *pairing, struct ring_view *ring,
                                                  uint64_t header, const uint64_t *fields,
                                                  uint64_t time_ns) {
    enum wire_kind kind = wire_header_kind(header);
    uint32_t ring_index = (uint32_t)(ring - pairing->rings.items);
    if (!wire_has_its_fields(header) || !pairing_allows_kinds(KIND_BIT(kind)) ||
        !empty_queue(pairing))
        return false;
    if (wire_layout_of(kind).tail == WIRE_TAIL_STACK) {
        if (!hash_stack(pairing, ring, header, fields, &(struct stack_hash){0}))
            return false;
        copy_frames(ring, header, fields);
        return kind == WIRE_STACK ||
               bind_number(pairing, ring, ((const struct wire_stack_number *)fields)->number);
    }

    bool changes_scope = kind == WIRE_SCOPE || kind == WIRE_SCOPE_ENTER;
    if (!changes_scope && !advance_time(pairing, time_ns))
        return false;
    if (wire_header_keep(header) && ring->knows_depth) // It has a caller.
        add_stack_step(pairing, ring, true, PAIRING_NO_ORIGIN);
    array_push(&pairing->steps,
               (struct pairing_step){.ring = ring_index,
                                     .fields = fields,
                                     .header = header,
                                     .time_ns = time_ns,
                                     .offset = (uint32_t)pairing->span.ticks.count});
    // A token that is restored before it has been entered means no scope, so the two kinds differ.
    if (changes_scope)
        ring->scope = hash_u64(hash_u64(((const struct wire_scope *)fields)->token) + kind);
    if (CODE_KINDS & KIND_BIT(kind))
        pairing->code_changes = hash_u64(~pairing->code_changes);
    if (kind == WIRE_THREAD)
        begin_tenancy(pairing,
                      (struct tenancy){.ring = ring_index,
                                       .serial = ((const struct wire_thread *)fields)->serial});
    return true;
}

static inline bool take_record(void *context, uint32_t ring_index, uint64_t header,
                               const uint64_t *fields, uint64_t time_ns) {
    struct pairing *pairing = context;
    if (UNLIKELY(ring_index >= pairing->rings.count || !pairing->rings.items[ring_index].tenancy)) {
        if (!empty_queue(pairing))
            return false;
        begin_tenancy(pairing, (struct tenancy){.ring = ring_index, .is_inherited = true});
    }
    struct ring_view *ring = &pairing->rings.items[ring_index];
    return LIKELY(wire_layout_of(wire_header_kind(header)).is_heap_call)
               ? queue_call(pairing, ring, header, fields, time_ns)
               : take_notice(pairing, ring, header, fields, time_ns);
}

// With no branch: each list gets every block, and moves on only past those that belong there.
// False if a block was freed in the wrong form.
static bool list_births(struct pairing *pairing) {
    struct paired_span *span = &pairing->span;
    size_t survivor_count = 0, used_count = 0;
    bool do_forms_match = true;
    for (size_t place = 0, count = span->births.count; place < count; place++) {
        const struct paired_birth *birth = &span->births.items[place];
        bool survives = birth->end.offset == PAIRED_SURVIVES;
        span->survivors.items[survivor_count] = (uint32_t)place;
        pairing->used_addresses.items[used_count] =
            (struct used_address){.address = birth->address, .origin = birth->origin};
        do_forms_match &=
            survives | call_forms_match(span->origins.items[birth->origin].details.form,
                                        span->origins.items[birth->end.origin].details.form);
        survivor_count += survives;
        used_count += (size_t)!survives * birth->is_first_at_address;
    }
    span->survivors.count = survivor_count;
    pairing->used_addresses.count = used_count;
    return do_forms_match;
}

bool pairing_run(struct pairing *pairing, const struct slice *slice, size_t most_operations) {
    clear(pairing, most_operations);
    if (!slice_read(&pairing->reader, slice, take_record, pairing) || !empty_queue(pairing))
        return false;
    array_each (ring, &pairing->rings)
        if (ring->tenancy && ring->knows_depth)
            add_stack_step(pairing, ring, true, PAIRING_NO_ORIGIN);
    return list_births(pairing) && pairing->span.ticks.count != 0;
}
