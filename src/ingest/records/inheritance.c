#include "ingest/records/inheritance.h"

#include "ingest/records/interpreter.h"

static void keep_mapping(void *point, const struct note *note) {
    if (note->kind == NOTE_MAP || note->kind == NOTE_GAP)
        array_push(&((struct fork_point *)point)->notes, *note);
}

// The runtime sends the modules, the heaps and their cores again by itself.
void fork_point_add(struct interpreter *parent, uint64_t number, bool has_threads) {
    struct builder *builder = intake_builder(&parent->intake);
    struct fork_point point = {number, builder_position(builder), builder->span.now_ns, has_threads,
                               .heap_ids = map_copy(&parent->heaps.ids)};
    trace_live_state_each(&builder->live_state, keep_mapping, &point);
    point.has_threads |= parent->intake.tracker.has_lost_events;
    array_push(&parent->forks, point);
    bookmarks_add(&builder->bookmarks, point.position);
}

static void fork_point_free(struct fork_point *point) {
    array_free(&point->notes);
    map_free(&point->heap_ids);
}

static struct fork_point *find(const struct interpreter *parent, uint64_t number) {
    array_each (point, &parent->forks)
        if (point->number == number)
            return point;
    return NULL;
}

void fork_point_drop(struct interpreter *parent, uint64_t number) {
    struct fork_point *point = find(parent, number);
    if (!point)
        return;
    bookmarks_remove(&intake_builder(&parent->intake)->bookmarks, point->position);
    fork_point_free(point);
    *point = parent->forks.items[--parent->forks.count];
}

static void keep_block(void *inheritance, const struct block *block) {
    array_push(&((struct inheritance *)inheritance)->blocks, *block);
}

struct inheritance *inheritance_create(struct interpreter *parent, uint64_t number) {
    struct fork_point *point = find(parent, number);
    if (!point)
        return NULL;
    const struct builder *builder = intake_builder(&parent->intake);
    struct inheritance *inheritance = memory_zeroed(1, sizeof *inheritance);
    inheritance->point = *point;
    *point = (struct fork_point){number, point->position};
    catalog_copy(&inheritance->catalog, builder->catalog);
    inheritance->scopes.scopes = map_copy(&parent->scopes.scopes);
    array_copy(&inheritance->scopes.depths, &parent->scopes.depths);
    bookmarks_each_live(&builder->bookmarks, &builder->live, &builder->span,
                        inheritance->point.position, keep_block, inheritance);
    fork_point_drop(parent, number);
    return inheritance;
}

static void inherit_heaps(const struct fork_point *point, struct interpreter *child) {
    struct tracker *tracker = &child->intake.tracker;
    child->heaps.ids = map_copy(&point->heap_ids);
    for (size_t i = 0; i < point->heap_ids.capacity; i++) {
        struct heap_id heap = {point->heap_ids.slots[i].value};
        if (!id_is_set(heap))
            continue;
        builder_inherit_note(tracker->builder,
                             &(struct note){.kind = NOTE_HEAP_CREATE, .heap.id = heap});
        *tracker_heap(tracker, heap) =
            (struct tracked_heap){.list.is_dropped = true, .is_older = point->has_threads};
    }
    tracker->excuses_reuse = point->has_threads;
    array_extend(&tracker->threads, tracker->builder->catalog->threads.count);
}

bool inheritance_apply(struct inheritance *inheritance, struct interpreter *child,
                       struct error *err) {
    struct builder *builder = intake_builder(&child->intake);
    child->scopes = inheritance->scopes;
    inheritance->scopes = (struct scope_tokens){0};
    address_space_inherit(&child->space);
    inherit_heaps(&inheritance->point, child);
    array_each (note, &inheritance->point.notes)
        builder_inherit_note(builder, note);
    array_each (block, &inheritance->blocks)
        builder_inherit_block(builder, block);
    return builder_start(builder, inheritance->point.position, inheritance->point.time_ns, err);
}

void inheritance_destroy(struct inheritance **inheritance) {
    if (!*inheritance)
        return;
    fork_point_free(&(*inheritance)->point);
    catalog_free(&(*inheritance)->catalog);
    scope_tokens_free(&(*inheritance)->scopes);
    array_free(&(*inheritance)->blocks);
    free(TAKE(*inheritance));
}
