#include "ingest/records/inheritance.h"

static void keep_block(void *context, const struct block *block) {
    struct inheritance *inheritance = context;
    array_push(&inheritance->blocks, *block);
}

struct inheritance *inheritance_create(struct interpreter *parent, uint64_t number) {
    struct fork_point *point = fork_points_find(&parent->forks, number);
    if (!point)
        return NULL;
    struct builder *builder = intake_builder(&parent->intake);
    struct inheritance *inheritance = memory_zeroed(1, sizeof *inheritance);
    inheritance->point = *point;
    // What is left behind owns nothing, and is only there to be dropped.
    *point = (struct fork_point){.number = number, .position = point->position};
    catalog_copy(&inheritance->catalog, builder->catalog);
    inheritance->scopes.scopes = map_copy(&parent->scopes.scopes);
    array_copy(&inheritance->scopes.depths, &parent->scopes.depths);
    bookmarks_each_live(&builder->bookmarks, &builder->live, &builder->span,
                        inheritance->point.position, keep_block, inheritance);
    fork_points_drop(&parent->forks, builder, number);
    return inheritance;
}

static bool has_unseen_past(const struct fork_point *point, struct heap_id heap) {
    array_each (note, &point->notes)
        if (note->kind == NOTE_HEAP_CREATE && id_equal(note->heap.id, heap))
            return true;
    return false;
}

static void inherit_heaps(const struct fork_point *point, struct interpreter *child) {
    struct tracker *tracker = &child->intake.tracker;
    child->heaps.ids = map_copy(&point->heap_ids);
    for (size_t i = 0; i < point->heap_ids.capacity; i++) {
        struct heap_id heap = {point->heap_ids.slots[i].value};
        if (!id_is_set(heap))
            continue;
        bool is_late = has_unseen_past(point, heap);
        builder_inherit_note(tracker->builder,
                             &(struct note){.kind = NOTE_HEAP_CREATE,
                                            .heap = {.id = heap, .has_unseen_past = is_late}});
        *tracker_heap(tracker, heap) = (struct tracked_heap){
            .list.is_dropped = true, .is_older = is_late || point->has_threads};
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
        if (note->kind != NOTE_HEAP_CREATE)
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
