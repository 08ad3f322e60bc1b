#include "ingest/records/notices.h"

#include "ingest/records/run_properties.h"

#include <string.h>

_Static_assert((int)WIRE_MAPPING_COUNT == MAPPING_COUNT &&
                   (int)WIRE_RESIDENCE_COUNT == RESIDENCE_COUNT,
               "these pass through");

enum { MOST_RECORD_BYTES = 4096 * sizeof(uint64_t) };

// A copy of a record, which the program can no longer change.
struct notice {
    enum wire_kind kind;
    uint32_t heap;
    struct origin origin;
    uint64_t time_ns;
    const uint64_t *fields;
    size_t word_count;
    const char *text, *texts_end; // Those not yet read. A NUL lies at the end.
};

static const char *next_text(struct notice *notice) {
    const char *text = notice->text;
    notice->text += strlen(text);
    notice->text += notice->text < notice->texts_end;
    return text;
}

static struct builder *builder_of(const struct interpreter *interpreter) {
    return intake_builder(&interpreter->intake);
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
        builder_end_thread(builder_of(interpreter), previous);
    uint32_t thread = thread_with_serial(interpreter, started.serial);
    ring->thread = thread ? thread : tracker_add_thread(&interpreter->intake.tracker, started.tid);
    ring->serial = started.serial;
    ring->scope = 0;
    ring->was_renamed = false;
    ring_stack_clear(&ring->stack);
}

static void name_thread(struct interpreter *interpreter, const uint64_t *fields) {
    struct wire_thread_name naming;
    memcpy(&naming, fields, sizeof naming);
    naming.name[sizeof naming.name - 1] = '\0';
    struct builder *builder = builder_of(interpreter);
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

static void load_module(struct interpreter *interpreter, struct notice *notice) {
    struct wire_module module;
    memcpy(&module, notice->fields, sizeof module);
    address_space_load(&interpreter->space, &module, next_text(notice));
}

static void enter_scope(struct interpreter *interpreter, struct ring_state *ring,
                        struct notice *notice) {
    const char *kind = next_text(notice);
    ring->scope = scope_tokens_enter(&interpreter->scopes, builder_of(interpreter),
                                     notice->fields[0], notice->fields[1], kind, next_text(notice));
}

static void create_heap(struct interpreter *interpreter, struct notice *notice) {
    uint64_t parent = notice->fields[0], flags = notice->fields[1];
    struct heap_request request = {.name = next_text(notice),
                                   .flags = flags & WIRE_HEAP_IS_OFFSETS ? HEAP_IS_OFFSETS : 0,
                                   .rule = parent == WIRE_PARENT_INFERRED ? PARENT_IS_INFERRED
                                           : parent == WIRE_PARENT_NONE   ? PARENT_IS_NONE
                                                                          : PARENT_IS_DECLARED,
                                   .parent_number = parent == WIRE_PARENT_MALLOC ? 0 : parent,
                                   .is_older = flags & WIRE_HEAP_IS_OLDER};
    if (notice->heap)
        heap_registry_create(&interpreter->heaps, notice->origin, notice->heap, request);
    else
        interpreter_malloc_heap(interpreter, request.is_older);
}

static void add_range(struct interpreter *interpreter, struct origin origin, enum note_kind kind,
                      struct range range) {
    if (range.start == range.end)
        return;
    if (kind == NOTE_MAP)
        interpreter->recent_maps[interpreter->map_count++ % INTERPRETER_RECENT_MAPS] = range;
    intake_range(&interpreter->intake, origin,
                 (struct note){kind, .address = range.start, .size = range.end - range.start,
                               .value = range.tag});
}

static void begin_remap(struct interpreter *interpreter, struct ring_state *ring,
                        uint64_t old_address) {
    const struct range *old =
        range_map_at(&builder_of(interpreter)->standing.ranges.mappings, old_address);
    ring->remap = (struct pending_remap){interpreter->map_count,
                                         old ? range_mapping(old) : MAPPING_ANONYMOUS};
}

// Other threads may have mapped parts of the old range since the call began.
static void remap(struct interpreter *interpreter, const struct ring_state *ring,
                  const struct notice *notice) {
    const uint64_t *fields = notice->fields;
    CLEANUP(range_map_free) struct range_map gone = {0};
    range_map_set(&gone, range_of(fields[2], fields[3], 0));
    uint64_t count = interpreter->map_count;
    for (uint64_t i = count - min_u64(count - ring->remap.maps_before, INTERPRETER_RECENT_MAPS);
         i < count; i++) {
        struct range newer = interpreter->recent_maps[i % INTERPRETER_RECENT_MAPS];
        range_map_clear(&gone, newer.start, newer.end);
    }
    range_map_each (range, &gone)
        add_range(interpreter, notice->origin, NOTE_UNMAP, *range);
    add_range(interpreter, notice->origin, NOTE_MAP,
              range_of(fields[0], fields[1], ring->remap.mapping));
}

static void add_resident(struct interpreter *interpreter, const struct notice *notice) {
    for (size_t i = 0; i + 1 < notice->word_count; i += 2) {
        uint64_t residence = notice->fields[i + 1] & WIRE_RESIDENCE_MASK;
        add_range(interpreter, (struct origin){0}, NOTE_RESIDENT,
                  range_of(notice->fields[i], notice->fields[i + 1] - residence, residence));
        interpreter->has_resident_changes = true;
    }
}

// An idle program adds nothing to its trace.
static void add_sample(struct interpreter *interpreter, uint64_t resident_bytes) {
    const struct note *last = &builder_of(interpreter)->standing.ranges.sample;
    if (interpreter->has_resident_changes || last->value != resident_bytes ||
        last->position != builder_position(builder_of(interpreter)))
        intake_range(&interpreter->intake, (struct origin){0},
                     (struct note){NOTE_SAMPLE, .value = resident_bytes});
    interpreter->has_resident_changes = false;
}

static void describe_run(struct catalog *catalog, struct notice *notice) {
    struct wire_run run;
    memcpy(&run, notice->fields, sizeof run);
    catalog_set_property(catalog, PROPERTY_STARTED, run.started_unix_ns, NULL);
    catalog_set_property(catalog, PROPERTY_PID, run.pid, NULL);
    catalog_set_property(catalog, PROPERTY_POINTER_BYTES, run.pointer_bytes, NULL);
    // Blocks that are counted already would be taken off again with another weight.
    if (catalog->sites.count == 1)
        catalog_set_property(catalog, PROPERTY_SAMPLE, run.sample_bytes, NULL);
    catalog_set_property(catalog, PROPERTY_PLATFORM, 0, next_text(notice));
    catalog_set_property(catalog, PROPERTY_HOST, 0, next_text(notice));
    catalog_set_property(catalog, PROPERTY_RECORDER, 0, next_text(notice));
    CLEANUP(array_cleanup) text_array arguments = {0};
    while (arguments.count < run.argument_count && notice->text < notice->texts_end)
        array_push(&arguments, next_text(notice));
    array_push(&arguments, NULL);
    run_properties_set_command(catalog, arguments.items);
}

static void set_ending(struct interpreter *interpreter, struct notice *notice) {
    interpreter->ending = (struct run_ending){
        ending_of_wire(notice->fields[0]), notice->fields[1], notice->time_ns,
        strings_add(&builder_of(interpreter)->catalog->texts, next_text(notice)), notice->time_ns};
}

static void add_gap(struct interpreter *interpreter, const struct notice *notice) {
    const uint64_t *fields = notice->fields;
    struct open_gap gap = {fields[0], min_u64(fields[1], LATEST_TIME_NS),
                           min_u64(fields[2], LATEST_TIME_NS)};
    if (!gap.to_ns)
        gap.from_ns = gap.to_ns = notice->time_ns;
    interpreter_add_loss(interpreter, gap);
}

static bool take_about_heap(struct interpreter *interpreter, struct notice *notice) {
    struct heap_registry *heaps = &interpreter->heaps;
    const uint64_t *fields = notice->fields;
    if (notice->kind == WIRE_HEAP_CREATE)
        create_heap(interpreter, notice);
    else if (!notice->heap && notice->kind != WIRE_FREE_RANGE)
        return false;
    else if (notice->kind == WIRE_HEAP_DESTROY)
        heap_registry_destroy(heaps, notice->origin, notice->heap);
    else if (notice->kind == WIRE_FREE_RANGE)
        heap_registry_release(heaps, notice->origin, notice->heap, fields[0], fields[1]);
    else
        heap_registry_change_core(heaps, notice->origin, notice->heap,
                                  notice->kind == WIRE_CORE_ADD ? NOTE_CORE_ADD : NOTE_CORE_REMOVE,
                                  fields[0], fields[1]);
    return true;
}

static void take_about_addresses(struct interpreter *interpreter, struct ring_state *ring,
                                 struct notice *notice) {
    static const enum note_kind kinds[] = {[WIRE_COMMIT] = NOTE_COMMIT,
                                           [WIRE_DECOMMIT] = NOTE_DECOMMIT,
                                           [WIRE_MAP] = NOTE_MAP,
                                           [WIRE_UNMAP] = NOTE_UNMAP};
    const uint64_t *fields = notice->fields;
    if (notice->kind == WIRE_RESERVE)
        intake_range(&interpreter->intake, notice->origin,
                     (struct note){NOTE_RESERVE, .address = fields[0], .size = fields[1],
                                   .text = next_text(notice)});
    else if (notice->kind == WIRE_RELEASE)
        intake_range(&interpreter->intake, notice->origin,
                     (struct note){NOTE_RELEASE, .address = fields[0]});
    else if (notice->kind == WIRE_REMAP_BEGIN)
        begin_remap(interpreter, ring, fields[0]);
    else if (notice->kind == WIRE_REMAP)
        remap(interpreter, ring, notice);
    else
        add_range(interpreter, notice->origin, kinds[notice->kind],
                  range_of(fields[0], fields[1], notice->kind == WIRE_MAP ? fields[2] : 0));
}

static bool take(struct interpreter *interpreter, struct ring_state *ring, struct notice *notice) {
    const uint64_t *fields = notice->fields;
    switch (notice->kind) {
    case WIRE_THREAD:
        start_thread(interpreter, ring, fields);
        return true;
    case WIRE_THREAD_NAME:
        name_thread(interpreter, fields);
        return true;
    case WIRE_MODULE_LOAD:
        load_module(interpreter, notice);
        return true;
    case WIRE_MODULE_UNLOAD:
        address_space_unload(&interpreter->space, fields[0]);
        return true;
    case WIRE_SCOPE_ENTER:
        enter_scope(interpreter, ring, notice);
        return true;
    case WIRE_SCOPE:
        ring->scope = scope_tokens_find(&interpreter->scopes, fields[0]);
        return true;
    case WIRE_MARK:
        intake_moment(&interpreter->intake, (struct note){NOTE_MARK, .text = next_text(notice)});
        return true;
    case WIRE_FRAME:
        intake_moment(&interpreter->intake, (struct note){NOTE_FRAME_BOUNDARY, .value = fields[0]});
        return true;
    case WIRE_RESIDENT:
        add_resident(interpreter, notice);
        return true;
    case WIRE_SAMPLE:
        add_sample(interpreter, fields[0]);
        return true;
    case WIRE_GAP:
        add_gap(interpreter, notice);
        return true;
    case WIRE_RUN:
        describe_run(builder_of(interpreter)->catalog, notice);
        return true;
    case WIRE_ENDING:
        set_ending(interpreter, notice);
        return true;
    case WIRE_PAUSE:
        interpreter_set_paused(interpreter, fields[0] != 0);
        return true;
    case WIRE_FORK:
        if (interpreter->keeps_forks)
            fork_point_add(interpreter, fields[0], fields[1] != 0);
        return true;
    case WIRE_WARNING:
        builder_add_note(builder_of(interpreter),
                         (struct note){NOTE_WARNING, .text = next_text(notice)});
        return true;
    default:
        break;
    }
    if (notice->kind >= WIRE_RESERVE)
        take_about_addresses(interpreter, ring, notice);
    return notice->kind >= WIRE_RESERVE ||
           (notice->kind >= WIRE_HEAP_CREATE && take_about_heap(interpreter, notice));
}

bool notice_interpret(struct interpreter *interpreter, struct ring_state *ring, uint64_t header,
                      const uint64_t *fields, size_t field_words, uint64_t time_ns) {
    uint64_t words[MOST_RECORD_BYTES / sizeof(uint64_t)];
    size_t count = wire_header_words(header) - WIRE_HEADER_WORDS;
    memcpy(words, fields, count * sizeof *words);
    words[count] = 0;
    bool has_caller = wire_header_keep(header) && ring->thread;
    struct notice notice = {
        .kind = wire_header_kind(header),
        .heap = wire_header_heap(header),
        .origin = {ring->thread,
                   has_caller ? stack_queue_id_now(&interpreter->stacks, &ring->stack) : 0},
        .time_ns = time_ns,
        .fields = words,
        .word_count = count,
        .text = (const char *)(words + field_words),
        .texts_end = (const char *)(words + count)};
    // Queued calls have their scopes already, and there may be a change of scope for each.
    if (notice.kind != WIRE_SCOPE && notice.kind != WIRE_SCOPE_ENTER)
        intake_advance(&interpreter->intake, time_ns);
    return take(interpreter, ring, &notice);
}
