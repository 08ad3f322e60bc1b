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
    strings_free(&state->names);
}

const struct range_map *range_state_cores(const struct range_state *state, uint32_t heap) {
    static const struct range_map none;
    return heap < state->cores.count ? &state->cores.items[heap] : &none;
}

void range_state_apply(struct range_state *state, const struct note *note) {
    struct range range = range_of(note->address, note->size, map_key(note->stack, 0));
    switch (note->kind) {
    case NOTE_CORE_ADD:
        array_extend(&state->cores, note->heap + (size_t)1);
        range_map_set(&state->cores.items[note->heap], range);
        break;
    case NOTE_CORE_REMOVE:
        if (note->heap < state->cores.count)
            range_map_clear(&state->cores.items[note->heap], range.start, range.end);
        break;
    case NOTE_MAP:
        range.tag |= note->thread * MAPPING_COUNT + (note->value < MAPPING_COUNT ? note->value : 0);
        range_map_set(&state->mappings, range);
        break;
    case NOTE_UNMAP:
        range_map_clear(&state->mappings, range.start, range.end);
        break;
    case NOTE_RESERVE:
        range.tag |= strings_add(&state->names, note->text ? note->text : "");
        range_map_set(&state->reservations, range);
        break;
    case NOTE_RELEASE:
        range_map_clear(&state->reservations, range.start, range.end);
        range_map_clear(&state->committed, range.start, range.end);
        break;
    case NOTE_COMMIT:
        range_map_join(&state->committed, range_of(note->address, note->size, 0));
        break;
    case NOTE_DECOMMIT:
        range_map_clear(&state->committed, range.start, range.end);
        break;
    case NOTE_RESIDENT:
        range.tag = note->value < RESIDENCE_COUNT ? note->value : RESIDENT_IN_ANONYMOUS;
        if (range.tag == NOT_RESIDENT)
            range_map_clear(&state->resident, range.start, range.end);
        else
            range_map_join(&state->resident, range);
        break;
    case NOTE_SAMPLE:
        state->sample = *note;
        state->sample.text = NULL;
        break;
    default:
        break;
    }
}

static struct note note_of(enum note_kind kind, const struct range *range) {
    return (struct note){.kind = kind,
                         .stack = range_stack(range),
                         .address = range->start,
                         .size = range->end - range->start};
}

void range_state_each(const struct range_state *state,
                      void (*visit)(void *context, const struct note *note), void *context) {
    struct note note;
    for (uint32_t heap = 0; heap < state->cores.count; heap++) {
        range_map_each (range, &state->cores.items[heap]) {
            note = note_of(NOTE_CORE_ADD, range);
            note.heap = heap;
            visit(context, &note);
        }
    }
    range_map_each (range, &state->mappings) {
        note = note_of(NOTE_MAP, range);
        note.value = range_mapping(range);
        visit(context, &note);
    }
    range_map_each (range, &state->reservations) {
        note = note_of(NOTE_RESERVE, range);
        note.text = range_reservation_name(state, range);
        visit(context, &note);
    }
    range_map_each (range, &state->committed) {
        note = note_of(NOTE_COMMIT, range);
        visit(context, &note);
    }
    range_map_each (range, &state->resident) {
        note = note_of(NOTE_RESIDENT, range);
        note.value = range->tag;
        visit(context, &note);
    }
    if (state->sample.kind)
        visit(context, &state->sample);
}
