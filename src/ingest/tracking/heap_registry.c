#include "ingest/tracking/heap_registry.h"
#include "trace/model/weight.h"

#include <string.h>

// Deeper heaps count as lying in none.
enum { MOST_NESTING = 1000 };

static const char TOO_DEEP[] =
    "heaps were nested more than 1000 deep, so the peak and the total count the bytes of the inner "
    "ones twice; give those a parent that lies further out";

void heap_registry_free(struct heap_registry *heaps) {
    map_free(&heaps->ids);
    map_free(&heaps->places);
    array_free(&heaps->waiting);
    map_free(&heaps->destroyed);
    array_free(&heaps->next_destroyed);
}

static struct catalog *catalog_of(const struct heap_registry *heaps) {
    return intake_builder(heaps->intake)->catalog;
}

static uint64_t likeness(struct heap heap) {
    return hash_u64(map_key(heap.name.value, heap.parent.value)) + heap.flags;
}

static struct heap_id take_id(struct heap_registry *heaps, struct heap heap) {
    struct catalog *catalog = catalog_of(heaps);
    struct heap_id id = {map_get(&heaps->destroyed, likeness(heap))};
    if (!id_is_set(id) || memcmp(catalog_heap(catalog, id), &heap, sizeof heap) != 0)
        return catalog_add_heap(catalog, catalog_text(catalog, heap.name), heap.parent, heap.flags);
    if (id_is_set(heaps->next_destroyed.items[id.value]))
        map_put(&heaps->destroyed, likeness(heap), heaps->next_destroyed.items[id.value].value);
    else
        map_remove(&heaps->destroyed, likeness(heap));
    return id;
}

static bool can_nest_in(const struct catalog *catalog, struct heap_id heap) {
    size_t depth = 0;
    for (; id_is_set(heap); heap = catalog_heap(catalog, heap)->parent)
        depth++;
    return depth < MOST_NESTING;
}

static struct heap_id announce(struct heap_registry *heaps, struct waiting_heap heap,
                               struct heap_id parent) {
    if (!can_nest_in(catalog_of(heaps), parent)) {
        builder_add_lack(intake_builder(heaps->intake), LACK_STRAY_CORE, TOO_DEEP);
        parent = NO_HEAP;
    }
    struct heap_id id = take_id(heaps, (struct heap){heap.name, parent, heap.flags});
    map_put(&heaps->ids, heap.number, id.value);
    tracker_heap(&heaps->intake->tracker, id)->is_older = heap.is_older;
    if (heap.flags & HEAP_IS_HOOKED)
        tracker_hook_heap(&heaps->intake->tracker, id);
    heaps->intake->tracker.has_unseen_past |= heap.has_unseen_past;
    builder_add_note(intake_builder(heaps->intake),
                     (struct note){.kind = NOTE_HEAP_CREATE,
                                   .stack = heap.stack,
                                   .heap = {.id = id, .has_unseen_past = heap.has_unseen_past}});
    return id;
}

// `core` is the heap's first, or empty.
static struct heap_id find_with_core(struct heap_registry *heaps, uint64_t number,
                                     struct range core) {
    uint32_t place = map_get(&heaps->places, number);
    if (!place)
        return heap_registry_peek(heaps, number);
    struct waiting_heap heap = heaps->waiting.items[place - 1];
    heaps->waiting.items[place - 1] = heaps->waiting.items[--heaps->waiting.count];
    map_put(&heaps->places, heaps->waiting.items[place - 1].number, place);
    map_remove(&heaps->places, number);
    struct tracker *tracker = &heaps->intake->tracker;
    // A hooked heap has no cores, so its first block stands for one.
    if (heap.flags & HEAP_IS_HOOKED)
        return announce(heaps, heap, hooked_blocks_container_of(tracker->builder, core.start));
    return announce(
        heaps, heap,
        containers_find(&tracker->containers, tracker->builder, core.start, core.end - core.start));
}

struct heap_id heap_registry_find(struct heap_registry *heaps, uint64_t number) {
    return find_with_core(heaps, number, (struct range){0});
}

struct heap_id heap_registry_unknown(struct heap_registry *heaps) {
    if (id_is_set(heaps->unknown))
        return heaps->unknown;
    heaps->unknown = catalog_add_heap(catalog_of(heaps), "(unknown heap)", NO_HEAP, 0);
    builder_add_note(intake_builder(heaps->intake),
                     (struct note){.kind = NOTE_HEAP_CREATE, .heap.id = heaps->unknown});
    return heaps->unknown;
}

static void add_unknown_heap(struct heap_registry *heaps, struct origin origin, uint64_t number,
                             uint64_t address, uint64_t size) {
    tracker_add_finding(
        &heaps->intake->tracker, origin,
        (struct note){.kind = NOTE_UNKNOWN_HEAP,
                      .unknown_heap = {.heap_number = number, .address = address, .size = size}});
}

bool heap_registry_place_call(struct heap_registry *heaps, uint64_t number,
                              struct heap_call *call) {
    struct range no_core = {.start = call->address, .end = call->address};
    if (id_is_set((call->heap = find_with_core(heaps, number, no_core))))
        return true;
    bool makes_block = call->kind == CALL_ALLOCATE || call->kind == CALL_REALLOCATE;
    call->heap = makes_block ? heap_registry_unknown(heaps) : heaps->unknown;
    bool ends_block =
        !makes_block &&
        live_table_find(&intake_builder(heaps->intake)->live, call->heap, call->address).block;
    if (!ends_block && call->address)
        add_unknown_heap(heaps, call->origin, number, call->address, makes_block ? call->size : 0);
    return makes_block || ends_block;
}

void heap_registry_create(struct heap_registry *heaps, struct origin origin, uint64_t number,
                          struct heap_request request) {
    // A heap that is made just as a recording starts can be reported twice, and a forked child
    // reports those that it has inherited.
    struct heap_id known = heap_registry_peek(heaps, number);
    if (id_is_set(known) && request.flags & HEAP_IS_HOOKED)
        tracker_hook_heap(&heaps->intake->tracker, known);
    if (id_is_set(known) || map_get(&heaps->places, number))
        return;
    struct waiting_heap heap = {.number = number,
                                .name = catalog_add_text(catalog_of(heaps), request.name),
                                .flags = request.flags,
                                .stack = origin.stack,
                                .is_older = request.is_older,
                                .has_unseen_past = request.is_older && !request.is_unused};
    if (request.rule == PARENT_IS_INFERRED && !(request.flags & HEAP_IS_OFFSETS)) {
        array_push(&heaps->waiting, heap);
        map_put(&heaps->places, number, (uint32_t)heaps->waiting.count);
        return;
    }
    // The blocks around an older heap were never seen, so its bytes must count by themselves.
    announce(heaps, heap,
             request.rule == PARENT_IS_DECLARED && !request.is_older
                 ? heap_registry_find(heaps, request.parent_number)
                 : NO_HEAP);
}

void heap_registry_destroy(struct heap_registry *heaps, struct origin origin, uint64_t number) {
    struct builder *builder = intake_builder(heaps->intake);
    struct heap_id id = heap_registry_find(heaps, number);
    if (!id_is_set(id)) {
        add_unknown_heap(heaps, origin, number, 0, 0);
        return;
    }
    tracker_destroy_heap(&heaps->intake->tracker, origin, id);
    if (range_state_cores(&builder->live_state.ranges, id)->leaves.count)
        intake_range(
            heaps->intake, origin,
            (struct note){.kind = NOTE_CORE_REMOVE, .core = {.heap = id, .size = UINT64_MAX}});
    builder_add_note(builder, (struct note){.kind = NOTE_HEAP_DESTROY,
                                            .thread = origin.thread,
                                            .stack = origin.stack,
                                            .heap.id = id});
    map_remove(&heaps->ids, number);
    uint64_t key = likeness(*catalog_heap(builder->catalog, id));
    array_extend(&heaps->next_destroyed, id.value + (size_t)1);
    heaps->next_destroyed.items[id.value] = (struct heap_id){map_get(&heaps->destroyed, key)};
    map_put(&heaps->destroyed, key, id.value);
}

static void check_core_is_nested(struct heap_registry *heaps, struct heap_id id, uint64_t address,
                                 uint64_t size) {
    struct tracker *tracker = &heaps->intake->tracker;
    const struct catalog *catalog = catalog_of(heaps);
    struct heap heap = *catalog_heap(catalog, id);
    if (!id_is_set(heap.parent) || !size || heap.flags & HEAP_IS_OFFSETS ||
        tracker->has_lost_events || catalog_sample_bytes(catalog) ||
        tracker_heap(tracker, id)->has_stray_core ||
        id_is_set(containers_find(&tracker->containers, tracker->builder, address, size)))
        return;
    tracker_heap(tracker, id)->has_stray_core = true;
    CLEANUP(memory_cleanup)
    char *text = memory_format(
        "the heap %s has a core in no recorded block of its parent %s, so the peak and the total leave out the blocks there; give that core a heap of its own",
        catalog_text(catalog, heap.name),
        catalog_text(catalog, catalog_heap(catalog, heap.parent)->name));
    builder_add_lack(tracker->builder, LACK_STRAY_CORE, text);
}

void heap_registry_change_core(struct heap_registry *heaps, struct origin origin, uint64_t number,
                               enum note_kind kind, uint64_t address, uint64_t size) {
    struct heap_id id =
        find_with_core(heaps, number, range_of(address, kind == NOTE_CORE_ADD ? size : 0, 0));
    if (kind == NOTE_CORE_ADD)
        check_core_is_nested(heaps, id, address, size);
    if (id_is_set(id))
        intake_range(
            heaps->intake, origin,
            (struct note){.kind = kind, .core = {.heap = id, .address = address, .size = size}});
    else
        add_unknown_heap(heaps, origin, number, address, size);
}

void heap_registry_release(struct heap_registry *heaps, struct origin origin, uint64_t number,
                           uint64_t first, uint64_t last) {
    struct heap_id id = heap_registry_peek(heaps, number);
    if (id_is_set(id))
        tracker_release(&heaps->intake->tracker, origin, id, first, last);
    else if (!map_get(&heaps->places, number))
        add_unknown_heap(heaps, origin, number, first, 0);
}

void heap_registry_finish(struct heap_registry *heaps) {
    array_each (heap, &heaps->waiting)
        announce(heaps, *heap, NO_HEAP);
    heaps->waiting.count = 0;
    map_free(&heaps->places);
}
