#include "trace/model/range_state.h"

_Static_assert((MAPPING_COUNT & (MAPPING_COUNT - 1)) == 0, "a mapping is a tag's low bits");

void range_state_free(struct range_state *state) {
    array_each (cores, &state->cores)
        range_map_free(cores);
    array_free(&state->cores);
    range_map_free(&state->mappings);
    range_map_free(&state->reservations);
    range_map_free(&state->committed);
    range_map_free(&state->resident);
    range_map_free(&state->arenas);
    strings_free(&state->names);
}

const struct range_map *range_state_cores(const struct range_state *state, struct heap_id heap) {
    static const struct range_map none;
    return heap.value < state->cores.count ? &state->cores.items[heap.value] : &none;
}

static void add_core(struct range_state *state, const struct note *note) {
    struct core_note core = note->core;
    array_extend(&state->cores, core.heap.value + (size_t)1);
    range_map_set(&state->cores.items[core.heap.value],
                  range_of(core.address, core.size, map_key(note->stack.value, 0)));
}

static void add_mapping(struct range_state *state, const struct note *note) {
    uint32_t low_half = note->thread.value * MAPPING_COUNT + note->map.mapping;
    range_map_set(&state->mappings, range_of(note->map.address, note->map.size,
                                             map_key(note->stack.value, low_half)));
}

static void add_reservation(struct range_state *state, const struct note *note) {
    struct reservation_note reservation = note->reservation;
    uint32_t name = strings_add(&state->names, reservation.name ? reservation.name : "");
    range_map_set(&state->reservations, range_of(reservation.address, reservation.size,
                                                 map_key(note->stack.value, name)));
}

static void clear(struct range_map *map, uint64_t address, uint64_t size) {
    range_map_clear(map, address, add_saturating(address, size));
}

static void change_residence(struct range_state *state, struct resident_note pages) {
    if (pages.residence == NOT_RESIDENT)
        clear(&state->resident, pages.address, pages.size);
    else
        range_map_join(&state->resident, range_of(pages.address, pages.size, pages.residence));
}

static void change_arena(struct range_state *state, struct arena_note part) {
    const struct range *known = range_map_at(&state->arenas, part.address);
    if (known)
        range_map_clear(&state->arenas, known->start, known->end);
    if (part.size)
        range_map_set(&state->arenas, range_of(part.address, part.size, part.arena));
}

void range_state_apply(struct range_state *state, const struct note *note) {
    switch (note->kind) {
    case NOTE_CORE_ADD:
        add_core(state, note);
        break;
    case NOTE_CORE_REMOVE:
        if (note->core.heap.value < state->cores.count)
            clear(&state->cores.items[note->core.heap.value], note->core.address, note->core.size);
        break;
    case NOTE_MAP:
        add_mapping(state, note);
        break;
    case NOTE_UNMAP:
        clear(&state->mappings, note->range.address, note->range.size);
        break;
    case NOTE_RESERVE:
        add_reservation(state, note);
        break;
    case NOTE_RELEASE:
        clear(&state->reservations, note->range.address, note->range.size);
        clear(&state->committed, note->range.address, note->range.size);
        break;
    case NOTE_COMMIT:
        range_map_join(&state->committed, range_of(note->range.address, note->range.size, 0));
        break;
    case NOTE_DECOMMIT:
        clear(&state->committed, note->range.address, note->range.size);
        break;
    case NOTE_RESIDENT:
        change_residence(state, note->resident);
        break;
    case NOTE_ARENA:
        change_arena(state, note->arena);
        break;
    case NOTE_RSS_READING:
        state->last_reading =
            (struct rss_reading){.is_taken = true,
                                 .position = note->position,
                                 .time_ns = note->time_ns,
                                 .resident_bytes = note->rss_reading.resident_bytes};
        break;
    default:
        break;
    }
}

static uint64_t size_of(const struct range *range) {
    return range->end - range->start;
}

void range_state_each(const struct range_state *state,
                      void (*visit)(void *context, const struct note *note), void *context) {
    for (struct heap_id heap = NO_HEAP; heap.value < state->cores.count; heap.value++)
        range_map_each (core, range_state_cores(state, heap))
            visit(context,
                  &(struct note){
                      .kind = NOTE_CORE_ADD,
                      .stack = range_stack(core),
                      .core = {.heap = heap, .address = core->start, .size = size_of(core)}});
    range_map_each (range, &state->mappings)
        visit(context, &(struct note){.kind = NOTE_MAP,
                                      .stack = range_stack(range),
                                      .map = {.address = range->start,
                                              .size = size_of(range),
                                              .mapping = range_mapping(range)}});
    range_map_each (range, &state->reservations) {
        struct reservation_note reservation = {.address = range->start,
                                               .size = size_of(range),
                                               .name = range_reservation_name(state, range)};
        visit(context, &(struct note){.kind = NOTE_RESERVE,
                                      .stack = range_stack(range),
                                      .reservation = reservation});
    }
    range_map_each (range, &state->committed)
        visit(context, &(struct note){.kind = NOTE_COMMIT,
                                      .range = {.address = range->start, .size = size_of(range)}});
    range_map_each (pages, &state->resident)
        visit(context, &(struct note){.kind = NOTE_RESIDENT,
                                      .resident = {.address = pages->start,
                                                   .size = size_of(pages),
                                                   .residence = (enum residence)pages->tag}});
    range_map_each (part, &state->arenas)
        visit(context,
              &(struct note){
                  .kind = NOTE_ARENA,
                  .arena = {.address = part->start, .size = size_of(part), .arena = part->tag}});
    const struct rss_reading *reading = &state->last_reading;
    if (reading->is_taken)
        visit(context, &(struct note){.kind = NOTE_RSS_READING,
                                      .position = reading->position,
                                      .time_ns = reading->time_ns,
                                      .rss_reading.resident_bytes = reading->resident_bytes});
}
