#include "trace/write/standing_notes.h"

void standing_notes_free(struct standing_notes *standing) {
    array_free(&standing->notes);
    map_free(&standing->places);
    strings_free(&standing->warnings);
    array_free(&standing->warned_modules);
    range_state_free(&standing->ranges);
}

static uint64_t subject_of(const struct note *note) {
    bool is_module = note->kind == NOTE_MODULE_LOAD || note->kind == NOTE_MODULE_UNLOAD;
    return is_module ? note->address << 1 : (uint64_t)note->heap << 1 | 1;
}

static void drop_ended(struct standing_notes *standing) {
    size_t kept = 0;
    array_each (note, &standing->notes) {
        if (!note->kind)
            continue;
        standing->notes.items[kept++] = *note;
        map_put(&standing->places, subject_of(note), (uint32_t)kept);
    }
    standing->notes.count = kept;
}

static void join_gap(struct note *gap, const struct note *note) {
    uint64_t from_ns = gap->kind ? min_u64(gap->address, note->address) : note->address;
    *gap = (struct note){.kind = NOTE_GAP,
                         .position = note->position,
                         .time_ns = note->time_ns,
                         .address = from_ns,
                         .size = note->address + note->size - from_ns,
                         .value = gap->value + note->value};
}

void standing_notes_update(struct standing_notes *standing, const struct note *note) {
    if (note->kind == NOTE_GAP)
        join_gap(&standing->gap, note);
    if (note->kind == NOTE_WARNING &&
        strings_add(&standing->warnings, note->text) > standing->warned_modules.count)
        array_push(&standing->warned_modules, note->module);
    range_state_apply(&standing->ranges, note);
    bool begins = note->kind == NOTE_MODULE_LOAD || note->kind == NOTE_HEAP_CREATE;
    if (!begins && note->kind != NOTE_MODULE_UNLOAD && note->kind != NOTE_HEAP_DESTROY)
        return;
    uint32_t place = map_get(&standing->places, subject_of(note));
    if (place) {
        standing->notes.items[place - 1].kind = 0;
        map_remove(&standing->places, subject_of(note));
    }
    if (standing->notes.count > 2 * standing->places.count)
        drop_ended(standing);
    if (begins) {
        array_push(&standing->notes, *note);
        // The thread's id may be reused before the note is.
        array_last(&standing->notes)->thread = 0;
        array_last(&standing->notes)->text = NULL;
        map_put(&standing->places, subject_of(note), (uint32_t)standing->notes.count);
    }
}

void standing_notes_each(const struct standing_notes *standing,
                         void (*visit)(void *context, const struct note *note), void *context) {
    array_each (note, &standing->notes)
        if (note->kind)
            visit(context, note);
    if (standing->gap.kind)
        visit(context, &standing->gap);
    for (uint32_t i = 0; i < standing->warned_modules.count; i++)
        visit(context, &(struct note){.kind = NOTE_WARNING,
                                      .module = standing->warned_modules.items[i],
                                      .text = strings_get(&standing->warnings, i + 1)});
    range_state_each(&standing->ranges, visit, context);
}
