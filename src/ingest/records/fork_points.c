#include "ingest/records/fork_points.h"

// The runtime sends the modules, the heaps and their cores again by itself. It does not know
// which heaps have blocks that the recording never saw, as after an attach.
static void keep_for_child(void *context, const struct note *note) {
    struct fork_point *point = context;
    if (note->kind == NOTE_MAP || note->kind == NOTE_GAP ||
        (note->kind == NOTE_HEAP_CREATE && note->heap.has_unseen_past))
        array_push(&point->notes, *note);
}

void fork_points_add(fork_points *points, struct builder *builder, uint64_t number,
                     bool has_threads, const struct map *heap_ids) {
    struct fork_point point = {.number = number,
                               .position = builder_position(builder),
                               .time_ns = builder->span.now_ns,
                               .has_threads = has_threads,
                               .heap_ids = map_copy(heap_ids)};
    trace_live_state_each(&builder->live_state, keep_for_child, &point);
    array_push(points, point);
    bookmarks_add(&builder->bookmarks, point.position);
}

void fork_point_free(struct fork_point *point) {
    array_free(&point->notes);
    map_free(&point->heap_ids);
}

struct fork_point *fork_points_find(const fork_points *points, uint64_t number) {
    array_each (point, points)
        if (point->number == number)
            return point;
    return NULL;
}

void fork_points_drop(fork_points *points, struct builder *builder, uint64_t number) {
    struct fork_point *point = fork_points_find(points, number);
    if (!point)
        return;
    bookmarks_remove(&builder->bookmarks, point->position);
    fork_point_free(point);
    *point = points->items[--points->count];
}

void fork_points_free(fork_points *points, struct builder *builder) {
    while (points->count)
        fork_points_drop(points, builder, points->items[0].number);
    array_free(points);
}
