#include "ingest/slices/origins.h"

#include <string.h>

_Static_assert(POOL_MAX_RINGS <= UINT16_MAX && WIRE_MAX_FRAMES < UINT16_MAX, "a step holds them");

void origins_free(struct origins *origins) {
    array_free(&origins->sources);
    array_free(&origins->heap_numbers);
    array_free(&origins->tenancies);
    array_free(&origins->steps);
    array_free(&origins->notices);
    array_free(&origins->frames);
    array_each (ring, &origins->rings) {
        array_free(&ring->frames);
        array_free(&ring->hashes);
    }
    array_free(&origins->rings);
    map_free(&origins->heap_places);
    map_free(&origins->bindings);
    stack_memo_free(&origins->ids);
    free(origins->recent);
}

void origins_begin(struct origins *origins, struct paired_span *span) {
    array_each (tenancy, &origins->tenancies)
        origins->rings.items[tenancy->ring].tenancy = 0;
    origins->span = span;
    origins->sources.count = origins->heap_numbers.count = origins->tenancies.count = 0;
    origins->steps.count = origins->notices.count = origins->frames.count = 0;
    map_free(&origins->heap_places);
    map_free(&origins->bindings);
    stack_memo_clear(&origins->ids);
    // A new context makes the cache's entries stale, so it is emptied only when they run out.
    if (!origins->recent || origins->last_context > UINT32_MAX / 2) {
        free(origins->recent);
        origins->recent = memory_zeroed(RECENT_ORIGINS, sizeof *origins->recent);
        origins->last_context = 0;
    }
    origins->first_context = origins->last_context + 1;
}

// Rings and their stacks

static struct stack_hash first_hash(const struct ring_view *ring, uint32_t depth) {
    return stack_hash_add((struct stack_hash)STACK_HASH_OF_NOTHING, map_key(ring->tenancy, depth));
}

static void make_room(struct ring_view *ring, size_t depth) {
    array_reserve(&ring->hashes, depth + 1);
    array_reserve(&ring->frames, ring->hashes.capacity);
}

static void lower_base(struct ring_view *ring, uint32_t base) {
    ring->base = base;
    ring->hashes.items[base] = first_hash(ring, base);
}

static void learn_depth(struct ring_view *ring, uint32_t depth) {
    ring->knows_depth = true;
    ring->depth = ring->told = depth;
    make_room(ring, depth);
    lower_base(ring, depth);
}

static void begin_tenancy(struct origins *origins, struct tenancy tenancy) {
    struct ring_view *ring = &origins->rings.items[tenancy.ring];
    tenancy.any_origin = ORIGIN_NONE;
    array_push(&origins->tenancies, tenancy);
    ring->tenancy = (uint32_t)origins->tenancies.count;
    ring->context = ++origins->last_context;
    // Threads that run the same code use the same numbers. An odd step spreads them over the cache.
    ring->first_recent = ring->tenancy * (RECENT_ORIGINS / 2 + 1021);
    ring->knows_depth = false;
    ring->base = UINT32_MAX;
    ring->scope = 0;
    if (!tenancy.is_inherited)
        learn_depth(ring, 0);
}

struct ring_view *origins_enter_ring(struct origins *origins, uint32_t index) {
    array_extend(&origins->rings, index + (size_t)1);
    begin_tenancy(origins, (struct tenancy){.ring = index, .is_inherited = true});
    return &origins->rings.items[index];
}

// False if the ring's stack is not that deep, or would be too deep.
__attribute__((cold)) static bool prepare_stack(struct origins *origins, struct ring_view *ring,
                                                uint32_t keep, size_t depth) {
    if (!ring->knows_depth) {
        origins_tenancy(origins, ring)->needs_thread = true;
        origins_tenancy(origins, ring)->needed_depth = keep;
        learn_depth(ring, keep);
    }
    if (keep > ring->depth || depth > WIRE_MAX_FRAMES + 1)
        return false;
    make_room(ring, depth);
    if (keep < ring->base)
        lower_base(ring, keep);
    return true;
}

// Of a record that has a stack. False if that makes no sense.
__attribute__((always_inline)) static inline bool
change_stack(struct origins *origins, struct ring_view *ring, uint64_t header,
             const uint64_t *fields, struct stack_hash *result) {
    uint32_t keep = wire_header_keep(header);
    size_t count = wire_tail_words(header), depth = keep + count;
    if (UNLIKELY(keep < ring->base || keep > ring->depth || depth >= ring->hashes.capacity ||
                 depth > WIRE_MAX_FRAMES) &&
        !prepare_stack(origins, ring, keep, depth))
        return false;
    ring->depth = (uint32_t)depth;
    ring->told = keep < ring->told ? keep : ring->told;
    const uint64_t *frames = fields + wire_layout_of(wire_header_kind(header)).field_words;
    struct stack_hash *hashes = ring->hashes.items + keep, hash = hashes[0];
    uint64_t *copy = ring->frames.items + keep;
    for (size_t i = 0; i < count; i++)
        hashes[i + 1] = hash = stack_hash_add(hash, copy[i] = frames[i]);
    *result = hash;
    return true;
}

static struct pairing_step step_of(const struct origins *origins, const struct ring_view *ring,
                                   enum step_kind kind, uint32_t origin) {
    return (struct pairing_step){
        .kind = (uint8_t)kind, .ring = (uint16_t)(ring - origins->rings.items), .origin = origin};
}

// A step that brings the interpreter's stack of the ring up to date.
static void add_stack_step(struct origins *origins, struct ring_view *ring,
                           struct pairing_step step) {
    step.keep = (uint16_t)ring->told;
    step.frame_count = (uint16_t)(ring->depth - ring->told);
    array_reserve(&origins->frames, origins->frames.count + step.frame_count + 1);
    memcpy(origins->frames.items + origins->frames.count, ring->frames.items + ring->told,
           step.frame_count * sizeof(uint64_t));
    origins->frames.count += step.frame_count;
    ring->told = ring->depth;
    array_push(&origins->steps, step);
}

static void tell_stack(struct origins *origins, struct ring_view *ring) {
    if (ring->knows_depth)
        add_stack_step(origins, ring, step_of(origins, ring, STEP_CHANGE_STACK, ORIGIN_NONE));
}

void origins_end(struct origins *origins) {
    array_each (ring, &origins->rings)
        if (ring->tenancy)
            tell_stack(origins, ring);
}

bool origins_take_stack(struct origins *origins, struct ring_view *ring, uint64_t header,
                        const uint64_t *fields) {
    if (!change_stack(origins, ring, header, fields, &(struct stack_hash){0}))
        return false;
    if (wire_header_kind(header) != WIRE_STACK_NUMBER)
        return true;
    uint64_t number = ((const struct wire_stack_number *)fields)->number;
    if (number >= WIRE_STACK_NUMBERS)
        return false;
    uint64_t key = map_key(ring->tenancy, (uint32_t)number);
    map_put(&origins->bindings, key, map_get(&origins->bindings, key) + 1);
    for (enum wire_kind kind = WIRE_ALLOCATE; kind <= WIRE_FREE; kind++)
        origins->recent[origins_recent_place(ring->first_recent, wire_header(kind, 0, number))]
            .context = 0;
    struct pairing_step step = step_of(origins, ring, STEP_BIND_NUMBER, ORIGIN_NONE);
    step.number = (uint16_t)number;
    add_stack_step(origins, ring, step);
    return true;
}

// Origins

static inline uint8_t alignment_of(uint64_t header, const uint64_t *fields) {
    return UNLIKELY(wire_header_kind(header) == WIRE_ALLOCATE_ALIGNED)
               ? alignment_shift_of(((const struct wire_aligned *)fields)->alignment_bytes)
               : 0;
}

static uint32_t place_of_heap(struct origins *origins, uint32_t number) {
    if (origins->heap_numbers.count && origins->heap_numbers.items[0] == number)
        return 0;
    uint32_t known = map_get(&origins->heap_places, number);
    if (known)
        return known - 1;
    array_push(&origins->heap_numbers, number);
    map_put(&origins->heap_places, number, (uint32_t)origins->heap_numbers.count);
    return (uint32_t)origins->heap_numbers.count - 1;
}

static uint32_t add_origin(struct origins *origins, struct ring_view *ring, uint64_t header,
                           const uint64_t *fields) {
    enum wire_kind kind = wire_header_kind(header);
    uint32_t heap = place_of_heap(origins, wire_header_heap(header));
    uint32_t id = (uint32_t)origins->sources.count;
    if (heap >= ADDRESS_TABLE_HEAPS || id == ORIGIN_NONE)
        return ORIGIN_NONE;
    struct call_details details = {.form = (uint8_t)wire_header_form(header),
                                   .alignment_shift = alignment_of(header, fields)};
    bool allocates =
        kind == WIRE_ALLOCATE || kind == WIRE_ALLOCATE_ALIGNED || kind == WIRE_REALLOCATE;
    array_push(&origins->span->origins, (struct paired_origin){.details = details});
    array_push(&origins->sources,
               (struct origin_source){.heap = (uint16_t)heap, .allocates = allocates});
    if (wire_header_is_numbered(header)) {
        struct pairing_step step = step_of(origins, ring, STEP_NUMBERED_ORIGIN, id);
        step.number = (uint16_t)wire_header_keep(header);
        array_push(&origins->steps, step);
    } else if (kind == WIRE_FREE_BARE) {
        array_push(&origins->steps, step_of(origins, ring, STEP_STACKLESS_ORIGIN, id));
    } else {
        add_stack_step(origins, ring, step_of(origins, ring, STEP_CHANGE_STACK, id));
    }
    origins_tenancy(origins, ring)->needs_thread = true;
    origins_tenancy(origins, ring)->any_origin = id;
    return id;
}

// Whether a call with the same header has the same origin, and no tail.
static bool is_told_by_header(uint64_t header) {
    unsigned kind = wire_header_kind(header);
    return wire_header_is_numbered(header) != (kind == WIRE_FREE_BARE) &&
           kind != WIRE_ALLOCATE_ALIGNED && wire_tail_words(header) == 0;
}

// Adds it if it is new.
static uint32_t look_up(struct origins *origins, struct ring_view *ring, uint64_t header,
                        const uint64_t *fields) {
    struct stack_hash stack;
    if (wire_header_is_numbered(header)) {
        uint32_t number = wire_header_keep(header);
        uint32_t binding = map_get(&origins->bindings, map_key(ring->tenancy, number));
        stack = stack_hash_add(first_hash(ring, UINT32_MAX), map_key(binding, number));
    } else if (wire_header_kind(header) == WIRE_FREE_BARE) {
        stack = first_hash(ring, UINT32_MAX);
    } else if (!change_stack(origins, ring, header, fields, &stack)) {
        return ORIGIN_NONE;
    }
    // The alignment takes the place of the length, and the stack's hash that of `keep`.
    uint64_t how = (header & ~wire_header(0, 0xfff, WIRE_MAX_KEEP)) |
                   wire_header(0, alignment_of(header, fields), 0);
    struct stack_hash key = stack_hash_add(stack, how ^ ring->scope ^ origins->code_changes);
    uint32_t known = stack_memo_get(&origins->ids, key).value;
    if (known)
        return known - 1;
    uint32_t id = add_origin(origins, ring, header, fields);
    stack_memo_put(&origins->ids, key, (struct stack_id){id + 1});
    return id;
}

static struct found_origin with_heap(const struct origins *origins, uint32_t id) {
    bool needs_heap = origins->heap_numbers.count > 1 && id != ORIGIN_NONE;
    uint32_t heap = needs_heap ? origins->sources.items[id].heap : 0;
    return (struct found_origin){heap << ORIGIN_ID_BITS | id};
}

struct found_origin origins_find(struct origins *origins, struct ring_view *ring, uint64_t header,
                                 const uint64_t *fields) {
    if (!is_told_by_header(header))
        return with_heap(origins, look_up(origins, ring, header, fields));
    struct recent_origin *recent =
        &origins->recent[origins_recent_place(ring->first_recent, header)];
    if (recent->header == header && recent->context == ring->context)
        return recent->origin;
    // The first to come to a place in the cache is new, and is not hashed. If it loses that place
    // and comes again, it gets a second id, which does no harm.
    uint32_t id = recent->context < origins->first_context && !ring->scope
                      ? add_origin(origins, ring, header, fields)
                      : look_up(origins, ring, header, fields);
    *recent = (struct recent_origin){
        .header = header, .context = ring->context, .origin = with_heap(origins, id)};
    return recent->origin;
}

// Other records

static bool changes_code(enum wire_kind kind) {
    return kind == WIRE_MODULE_LOAD || kind == WIRE_MODULE_UNLOAD || kind == WIRE_SCRIPT_FUNCTION ||
           kind == WIRE_CODE_LOAD || kind == WIRE_CODE_UNLOAD;
}

void origins_take_notice(struct origins *origins, struct ring_view *ring,
                         struct slice_notice notice) {
    enum wire_kind kind = wire_header_kind(notice.header);
    if (wire_header_keep(notice.header)) // It has a caller.
        tell_stack(origins, ring);
    struct pairing_step step = step_of(origins, ring, STEP_NOTICE, ORIGIN_NONE);
    array_push(&origins->steps, step);
    array_push(&origins->notices, notice);
    if (kind == WIRE_SCOPE || kind == WIRE_SCOPE_ENTER) {
        // A token that is restored before it has been entered means no scope, so the kinds differ.
        ring->scope = hash_u64(hash_u64(((const struct wire_scope *)notice.fields)->token) + kind);
        ring->context = ++origins->last_context;
    } else if (changes_code(kind)) {
        origins->code_changes = hash_u64(~origins->code_changes);
    } else if (kind == WIRE_THREAD) {
        uint64_t serial = ((const struct wire_thread *)notice.fields)->serial;
        begin_tenancy(origins, (struct tenancy){.ring = step.ring, .serial = serial});
    }
}
