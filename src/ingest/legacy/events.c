#include "ingest/legacy/events.h"

#include "base/os/clock.h"

#include <string.h>

enum { FINEST_TICK_NS = 100, COARSEST_TICK_NS = 1000 };

static struct builder *builder_of(const struct legacy_events *events) {
    return intake_builder(&events->intake);
}

bool legacy_events_start(struct legacy_events *events, struct builder *builder,
                         struct catalog *catalog, struct output_file *file, struct legacy_run run,
                         struct error *err) {
    events->intake.tracker.builder = builder;
    events->heaps.intake = &events->intake;
    array_extend(&events->intake.tracker.threads, 1); // Events name no thread.
    events->ticks_per_second = run.ticks_per_second;
    events->ns_per_tick =
        NS_PER_SECOND % run.ticks_per_second ? 0 : NS_PER_SECOND / run.ticks_per_second;
    events->scope_kinds[LEGACY_ASSET] = catalog_add_text(catalog, "asset");
    events->scope_kinds[LEGACY_COMPONENT] = catalog_add_text(catalog, "component");

    catalog->properties[PROPERTY_PLATFORM].text = run.platform;
    catalog_set_property(catalog, PROPERTY_POINTER_BYTES, run.pointer_bytes, NULL);
    catalog_set_property(catalog, PROPERTY_ANCHOR, run.anchor, NULL);
    catalog_set_property(catalog, PROPERTY_RECORDER, 0, "legacy MemTrace");
    bool is_coarse = events->ns_per_tick && events->ns_per_tick % COARSEST_TICK_NS == 0;
    builder_init(
        builder, catalog, file,
        (struct builder_options){.tick_ns = is_coarse ? COARSEST_TICK_NS : FINEST_TICK_NS});
    return builder_start(builder, 0, 0, err);
}

void legacy_events_free(struct legacy_events *events) {
    heap_registry_free(&events->heaps);
    tracker_free(&events->intake.tracker);
    array_free(&events->heap_numbers);
    range_map_free(&events->modules);
    map_free(&events->module_by_path);
    map_free(&events->frame_by_address);
}

// A wall clock that steps back to before the start gives a huge count, and then time stands still.
static uint64_t time_of(struct legacy_events *events, uint64_t ticks) {
    __uint128_t time_ns = events->ns_per_tick
                              ? (__uint128_t)ticks * events->ns_per_tick
                              : (__uint128_t)ticks * NS_PER_SECOND / events->ticks_per_second;
    if (time_ns < LATEST_TIME_NS && time_ns > events->now_ns)
        events->now_ns = (uint64_t)time_ns;
    return events->now_ns;
}

static struct module_id module_at_path(struct legacy_events *events, struct text_id path) {
    struct catalog *catalog = builder_of(events)->catalog;
    struct module_id module = {map_get(&events->module_by_path, path.value)};
    if (id_is_set(module))
        return module;
    const char *text = catalog_text(catalog, path);
    size_t length = strlen(text);
    if (length > strlen(".exe") && strcasecmp(text + length - strlen(".exe"), ".exe") == 0)
        catalog->properties[PROPERTY_COMMAND].text = path;
    module = catalog_add_module(catalog, text, "");
    map_put(&events->module_by_path, path.value, module.value);
    return module;
}

// Notes those of `modules` that `others` lacks.
static void note_modules(struct legacy_events *events, enum note_kind kind,
                         const struct range_map *modules, const struct range_map *others) {
    range_map_each (module, modules) {
        const struct range *other = range_map_at(others, module->start);
        if (other && memcmp(other, module, sizeof *module) == 0)
            continue;
        struct module_note about = {.id = {.value = (uint32_t)module->tag},
                                    .address = module->start,
                                    .size = module->end - module->start,
                                    .load_bias = module->start};
        builder_add_note(builder_of(events), (struct note){.kind = kind, .module = about});
        map_free(&events->frame_by_address);
    }
}

void legacy_events_set_modules(struct legacy_events *events, uint64_t ticks,
                               const legacy_module_array *modules) {
    intake_advance(&events->intake, time_of(events, ticks));
    CLEANUP(range_map_free) struct range_map before = events->modules;
    events->modules = (struct range_map){0};
    array_each (module, modules)
        range_map_set(&events->modules, range_of(module->address, module->size,
                                                 module_at_path(events, module->path).value));
    note_modules(events, NOTE_MODULE_UNLOAD, &before, &events->modules);
    note_modules(events, NOTE_MODULE_LOAD, &events->modules, &before);
}

struct frame_id legacy_events_frame(struct legacy_events *events, uint64_t address) {
    struct frame_id frame = {map_get(&events->frame_by_address, address)};
    if (id_is_set(frame))
        return frame;
    const struct range *module = range_map_at(&events->modules, address);
    frame = catalog_intern_frame(builder_of(events)->catalog,
                                 (struct module_id){module ? (uint32_t)module->tag : 0},
                                 module ? address - module->start : address);
    map_put(&events->frame_by_address, address, frame.value);
    return frame;
}

struct stack_id legacy_events_stack(struct legacy_events *events, const uint64_t *addresses,
                                    size_t count) {
    struct stack_id stack = NO_STACK;
    for (size_t i = count; i-- > 0;)
        if (addresses[i])
            stack = catalog_intern_stack(builder_of(events)->catalog, stack,
                                         legacy_events_frame(events, addresses[i]));
    return stack;
}

static struct scope_id scope_of(struct legacy_events *events, const struct legacy_event *event) {
    if (event->scope_kind == LEGACY_NO_SCOPE)
        return NO_SCOPE;
    struct catalog *catalog = builder_of(events)->catalog;
    struct scope scope = {.parent = NO_SCOPE,
                          .kind = events->scope_kinds[event->scope_kind],
                          .text = event->scope_text};
    struct scope last = *catalog_scope(catalog, events->last_scope);
    if (!id_equal(last.kind, scope.kind) || !id_equal(last.text, scope.text))
        events->last_scope = catalog_intern_scope(catalog, scope);
    return events->last_scope;
}

// The first heap with a core around the address, or 0.
static struct heap_id heap_around(const struct legacy_events *events, uint64_t address) {
    array_each (number, &events->heap_numbers) {
        struct heap_id heap = heap_registry_peek(&events->heaps, *number);
        if (range_map_at(range_state_cores(&builder_of(events)->live_state.ranges, heap), address))
            return heap;
    }
    return NO_HEAP;
}

static void queue(struct legacy_events *events, struct heap_call call) {
    *intake_next_call(&events->intake) = call;
    intake_queue(&events->intake, &call);
}

static struct heap_id heap_or_unknown(struct legacy_events *events, uint64_t address) {
    struct heap_id heap = heap_around(events, address);
    return id_is_set(heap) ? heap : heap_registry_unknown(&events->heaps);
}

// Old files name no heap, and a program may name one that it never created. The call then belongs
// to the heap that has a core around its address. A realloc from one such heap into another
// becomes a free and an allocation.
static void take_without_heap(struct legacy_events *events, const struct legacy_event *event,
                              struct heap_call call) {
    intake_advance(&events->intake, call.time_ns);
    uint64_t address = call.address ? call.address : call.old_address;
    if (!event->lacks_heap && (id_is_set(heap_registry_find(&events->heaps, event->heap)) ||
                               !id_is_set(heap_around(events, address)))) {
        if (heap_registry_place_call(&events->heaps, event->heap, &call))
            queue(events, call);
        return;
    }
    if (!address)
        return;
    call.heap = heap_or_unknown(events, address);
    struct heap_id old_heap =
        call.old_address ? heap_or_unknown(events, call.old_address) : call.heap;
    if (!id_equal(old_heap, call.heap)) {
        queue(events, (struct heap_call){.kind = CALL_FREE,
                                         .heap = old_heap,
                                         .origin = call.origin,
                                         .time_ns = call.time_ns,
                                         .address = call.old_address});
        call.kind = CALL_ALLOCATE;
    }
    queue(events, call);
}

static void take_block(struct legacy_events *events, const struct legacy_event *event) {
    static const uint8_t kinds[LEGACY_CODE_COUNT] = {[LEGACY_ALLOCATE] = CALL_ALLOCATE,
                                                     [LEGACY_REALLOCATE] = CALL_REALLOCATE,
                                                     [LEGACY_FREE] = CALL_FREE};
    struct heap_call *call = intake_next_call(&events->intake);
    *call = (struct heap_call){
        .kind = kinds[event->code],
        .heap = event->lacks_heap ? NO_HEAP : heap_registry_peek(&events->heaps, event->heap),
        .origin = {.thread = NO_THREAD,
                   .stack = event->stack,
                   .scope = event->code == LEGACY_FREE ? NO_SCOPE : scope_of(events, event)},
        .time_ns = time_of(events, event->ticks),
        .address = event->address,
        .size = event->size,
        .old_address = event->old_address};
    if (id_is_set(call->heap))
        intake_queue(&events->intake, call);
    else
        take_without_heap(events, event, *call);
}

static void destroy_heap(struct legacy_events *events, struct origin origin, uint64_t number) {
    heap_registry_destroy(&events->heaps, origin, number);
    u64_array *numbers = &events->heap_numbers;
    // From the end, since a heap that is destroyed is usually a recent one.
    for (size_t place = numbers->count; place-- > 0;) {
        if (numbers->items[place] == number) {
            numbers->count--;
            memmove(numbers->items + place, numbers->items + place + 1,
                    (numbers->count - place) * sizeof number);
            return;
        }
    }
}

static void create_heap(struct legacy_events *events, struct origin origin, uint64_t number,
                        const char *name) {
    array_push(&events->heap_numbers, number);
    // Heap 0 is the C runtime's, which lies in no other.
    struct heap_request request = {.name = name,
                                   .rule = number ? PARENT_IS_INFERRED : PARENT_IS_NONE};
    heap_registry_create(&events->heaps, origin, number, request);
}

static void reserve(struct legacy_events *events, struct origin origin,
                    const struct legacy_event *event, const char *name) {
    struct reservation_note made = {.address = event->address, .size = event->size, .name = name};
    if (event->address)
        intake_range(&events->intake, origin,
                     (struct note){.kind = NOTE_RESERVE, .reservation = made});
}

static void change_range(struct legacy_events *events, struct origin origin,
                         const struct legacy_event *event, enum note_kind kind) {
    struct range_note range = {.address = event->address, .size = event->size};
    if (event->address)
        intake_range(&events->intake, origin, (struct note){.kind = kind, .range = range});
}

static void take_other(struct legacy_events *events, const struct legacy_event *event) {
    intake_advance(&events->intake, time_of(events, event->ticks));
    const char *text = catalog_text(builder_of(events)->catalog, event->text);
    struct origin origin = {.stack = event->stack};
    switch (event->code) {
    case LEGACY_MARK:
        intake_mark(&events->intake, text);
        break;
    case LEGACY_HEAP_CREATE:
        create_heap(events, origin, event->heap, text);
        break;
    case LEGACY_HEAP_DESTROY:
        destroy_heap(events, origin, event->heap);
        break;
    case LEGACY_CORE_ADD:
        heap_registry_change_core(&events->heaps, origin, event->heap, NOTE_CORE_ADD,
                                  event->address, event->size);
        break;
    case LEGACY_CORE_REMOVE:
        heap_registry_change_core(&events->heaps, origin, event->heap, NOTE_CORE_REMOVE,
                                  event->address, event->size);
        break;
    case LEGACY_RESERVE:
        reserve(events, origin, event, text);
        break;
    case LEGACY_RELEASE:
        change_range(events, origin, event, NOTE_RELEASE);
        break;
    case LEGACY_COMMIT:
        change_range(events, origin, event, NOTE_COMMIT);
        break;
    case LEGACY_DECOMMIT:
        change_range(events, origin, event, NOTE_DECOMMIT);
        break;
    default: // It only moves the time on.
        break;
    }
}

void legacy_events_take(struct legacy_events *events, const struct legacy_event *event) {
    if (legacy_is_block_event(event->code))
        take_block(events, event);
    else
        take_other(events, event);
}

void legacy_events_end(struct legacy_events *events, uint64_t ticks, bool was_shut_down) {
    struct builder *builder = builder_of(events);
    intake_advance(&events->intake, time_of(events, ticks));
    heap_registry_finish(&events->heaps);
    // The events go to the file first: if that write is cut short, no ending vouches for them.
    struct error kept_for_finish;
    builder_flush(builder, &kept_for_finish);
    catalog_set_property(builder->catalog, PROPERTY_END_TIME, builder->span.now_ns, NULL);
    catalog_set_property(builder->catalog, PROPERTY_ENDING,
                         was_shut_down ? ENDING_SHUTDOWN : ENDING_UNKNOWN, NULL);
}
