#include "record/interpreter.h"

#include <string.h>

// The words that each kind has before its frames or its text.
static const uint8_t FIELD_WORDS[WIRE_KIND_COUNT] = {
    [WIRE_ALLOCATE] = 2,
    [WIRE_FREE] = 1,
    [WIRE_FREE_BARE] = 1,
    [WIRE_REALLOCATE_BEGIN] = 1,
    [WIRE_REALLOCATE] = 3,
    [WIRE_THREAD] = sizeof(struct wire_thread) / sizeof(uint64_t),
    [WIRE_THREAD_NAME] = sizeof(struct wire_thread_name) / sizeof(uint64_t),
    [WIRE_MODULE_LOAD] = sizeof(struct wire_module) / sizeof(uint64_t),
    [WIRE_MODULE_UNLOAD] = 1,
};

void interpreter_init(struct interpreter *interpreter, struct builder *builder,
                      struct resolver *resolver, pid_t pid) {
    *interpreter = (struct interpreter){
        .tracker.builder = builder,
        .malloc_heap = catalog_add_heap(builder->catalog, "malloc", 0, HEAP_IS_MALLOC)};
    address_space_init(&interpreter->space, builder, resolver, pid);
    builder_add_note(builder,
                     (struct note){.kind = NOTE_HEAP_CREATE, .heap = interpreter->malloc_heap});
}

void interpreter_free(struct interpreter *interpreter) {
    array_each (ring, &interpreter->rings)
        array_free(&ring->stacks);
    array_free(&interpreter->rings);
    address_space_free(&interpreter->space);
    tracker_free(&interpreter->tracker);
}

void interpreter_settle(struct interpreter *interpreter) {
    struct tracker *tracker = &interpreter->tracker;
    const struct live_table *live = &tracker->builder->live;
    for (size_t i = 0; i < interpreter->batch_count; i++) {
        const struct heap_call *call = &interpreter->batch[i];
        __builtin_prefetch(
            live_table_guess(live, live_table_home(live, call->heap, call->address)));
    }
    for (size_t i = 0; i < interpreter->batch_count; i++) {
        const struct heap_call *call = &interpreter->batch[i];
        builder_set_time(tracker->builder, call->time_ns);
        if (call->kind == WIRE_ALLOCATE)
            tracker_allocate(tracker, call->origin, call->heap, call->address, call->size);
        else if (call->kind <= WIRE_FREE_BARE)
            tracker_free_block(tracker, call->origin, call->heap, call->address);
        else if (call->kind == WIRE_REALLOCATE)
            tracker_reallocate(tracker, call->origin, call->heap, call->old_address, call->address,
                               call->size);
        else
            tracker_reallocate_begin(tracker, call->origin, call->heap, call->address);
    }
    interpreter->batch_count = 0;
}

static inline bool change_stack(struct interpreter *interpreter, struct ring_state *ring,
                                size_t keep, const uint64_t *frames, size_t count) {
    if (UNLIKELY(keep >= ring->stacks.count || keep + count > WIRE_MAX_FRAMES + 1))
        return false;
    array_reserve(&ring->stacks, keep + count + 1);
    ring->stacks.count = keep + count + 1;
    struct hashed_stack *stacks = ring->stacks.items + keep;
    struct hashed_stack stack = stacks[0];
    for (size_t i = 0; i < count; i++)
        stacks[i + 1] = stack = address_space_call(&interpreter->space, stack, frames[i]);
    return true;
}

static inline bool take_call(struct interpreter *interpreter, struct ring_state *ring,
                             uint64_t header, const uint64_t *fields, uint64_t time_ns) {
    enum wire_kind kind = wire_header_kind(header);
    size_t field_words = FIELD_WORDS[kind];
    size_t frame_count = wire_header_words(header) - WIRE_HEADER_WORDS - field_words;
    if (kind != WIRE_FREE_BARE && !change_stack(interpreter, ring, wire_header_keep(header),
                                                fields + field_words, frame_count))
        return false;
    if (UNLIKELY(kind == WIRE_STACK))
        return true;

    struct heap_call *call = &interpreter->batch[interpreter->batch_count++];
    *call = (struct heap_call){
        .kind = kind,
        .heap = interpreter->malloc_heap,
        .origin = {ring->thread, kind == WIRE_FREE_BARE ? 0 : array_last(&ring->stacks)->id, 0},
        .time_ns = time_ns,
        .address = fields[0],
        .size = fields[field_words > 1],
        .old_address = fields[field_words - 1]};
    __builtin_prefetch(
        live_table_home(&interpreter->tracker.builder->live, call->heap, call->address));
    if (interpreter->batch_count == INTERPRETER_BATCH)
        interpreter_settle(interpreter);
    return true;
}

// A thread has more than one ring when a signal handler interrupted its hook.
static uint32_t thread_with_serial(const struct interpreter *interpreter, uint64_t serial) {
    array_each (ring, &interpreter->rings)
        if (ring->thread && ring->serial == serial)
            return ring->thread;
    return 0;
}

static void start_thread(struct interpreter *interpreter, struct ring_state *ring,
                         const uint64_t *fields) {
    struct wire_thread started;
    memcpy(&started, fields, sizeof started);
    uint32_t previous = ring->thread;
    ring->thread = 0;
    if (previous && !thread_with_serial(interpreter, ring->serial))
        builder_end_thread(interpreter->tracker.builder, previous);

    uint32_t thread = thread_with_serial(interpreter, started.serial);
    ring->thread = thread ? thread : tracker_add_thread(&interpreter->tracker, started.tid);
    ring->serial = started.serial;
    ring->was_renamed = false;
    ring->stacks.count = 0;
    array_extend(&ring->stacks, 1);
}

static void name_thread(struct interpreter *interpreter, const uint64_t *fields) {
    struct wire_thread_name naming;
    memcpy(&naming, fields, sizeof naming);
    naming.name[sizeof naming.name - 1] = '\0';
    struct builder *builder = interpreter->tracker.builder;
    struct ring_state *newest = NULL;
    array_each (ring, &interpreter->rings)
        if (ring->thread && builder->catalog->threads.items[ring->thread].tid == naming.tid &&
            (!newest || ring->serial > newest->serial))
            newest = ring;
    // A thread that has made no heap call yet will read its own name when it does.
    if (!newest || (naming.is_initial && newest->was_renamed))
        return;
    newest->was_renamed = true;
    builder_rename_thread(builder, newest->thread, naming.name);
}

static void load_module(struct interpreter *interpreter, const uint64_t *fields, size_t words) {
    struct wire_module module;
    char path[WIRE_MAX_PATH] = {0};
    memcpy(&module, fields, sizeof module);
    memcpy(path, fields + FIELD_WORDS[WIRE_MODULE_LOAD],
           min_u64(words * sizeof *fields - sizeof module, sizeof path - 1));
    address_space_load(&interpreter->space, &module, path);
}

__attribute__((noinline)) static bool take_other(struct interpreter *interpreter,
                                                 struct ring_state *ring, uint64_t header,
                                                 const uint64_t *fields, uint64_t time_ns) {
    interpreter_settle(interpreter);
    builder_set_time(interpreter->tracker.builder, time_ns);
    switch (wire_header_kind(header)) {
    case WIRE_THREAD:
        start_thread(interpreter, ring, fields);
        return true;
    case WIRE_THREAD_NAME:
        name_thread(interpreter, fields);
        return true;
    case WIRE_MODULE_LOAD:
        load_module(interpreter, fields, wire_header_words(header) - WIRE_HEADER_WORDS);
        return true;
    case WIRE_MODULE_UNLOAD:
        address_space_unload(&interpreter->space, fields[0]);
        return true;
    default:
        return false;
    }
}

bool interpreter_take(struct interpreter *interpreter, uint32_t ring_index, uint64_t header,
                      const uint64_t *fields, uint64_t time_ns) {
    unsigned kind = wire_header_kind(header);
    if (UNLIKELY(kind == 0 || kind >= WIRE_KIND_COUNT || wire_header_heap(header) != 0 ||
                 wire_header_words(header) < WIRE_HEADER_WORDS + (unsigned)FIELD_WORDS[kind]))
        return false;
    array_extend(&interpreter->rings, ring_index + (size_t)1);
    struct ring_state *ring = &interpreter->rings.items[ring_index];
    if (UNLIKELY(kind > WIRE_STACK))
        return take_other(interpreter, ring, header, fields, time_ns);
    return ring->thread && take_call(interpreter, ring, header, fields, time_ns);
}
