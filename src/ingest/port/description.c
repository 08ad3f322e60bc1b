#include "ingest/port/description.h"

#include "base/os/file_system.h"
#include "ingest/port/output.h"

#include <string.h>
#include <unistd.h>

enum { MOST_MODULES = 4096 };

void port_run_set_heap(struct port_run *run, uint32_t heap, enum port_heap_state state) {
    if (map_get(&run->heaps, heap) == HEAP_UNHEARD_OF)
        array_push(&run->heap_numbers, heap);
    map_put(&run->heaps, heap, state);
}

bool port_run_lacks_heap(const struct port_run *run, const struct port_record *record) {
    return record->heap && record->heap != WIRE_NO_SUCH_HEAP && run->may_lack_heaps &&
           record->kind != PORT_HEAP_CREATE &&
           map_get(&run->heaps, record->heap) == HEAP_UNHEARD_OF;
}

bool port_player_needs_description(const struct port_player *player,
                                   const struct port_packet *packet) {
    if (!player->run.is_described)
        return true;
    array_each (record, &packet->records)
        if (port_run_lacks_heap(&player->run, record))
            return true;
    return false;
}

static void create_older_heap(struct port_player *player, uint32_t number, struct wire_heap heap,
                              const char *name) {
    heap.flags |= WIRE_HEAP_IS_OLDER;
    port_run_set_heap(&player->run, number, HEAP_LIVE);
    port_output_notice(
        player, (struct wire_notice){
                    .kind = WIRE_HEAP_CREATE, .heap = number, .fields = &heap, .texts = {name}});
}

void port_player_create_unnamed_heap(struct port_player *player, uint32_t number) {
    CLEANUP(memory_cleanup) char *name = memory_format("heap %u", number);
    create_older_heap(player, number, (struct wire_heap){.parent = WIRE_PARENT_NONE}, name);
    if (!player->has_unnamed_heap && player->run.is_described)
        builder_add_lack(&player->reader.builder, LACK_NAMES,
                         "some heaps have a number for a name, since their creation is not in the "
                         "recording; if they still exist, raise MEMTRACE_PORT_REGISTRY_BYTES");
    player->has_unnamed_heap = true;
}

static void describe_run(struct port_player *player, const struct port_packet *description) {
    const struct port_record *run = description->records.items;
    bool has_program = description->records.count > 1 && run[1].kind == PORT_MODULE;
    CLEANUP(memory_cleanup)
    char *release = memory_format("memtrace %.32s", port_packet_text(description, run->texts[1]));
    // The device knows no date, and a collector has set its own.
    struct wire_run fields = {
        .started_unix_ns = player->reader.builder.catalog->properties[PROPERTY_STARTED].number,
        .pointer_bytes = run->numbers[0],
        .argument_count = has_program};
    port_output_notice(
        player, (struct wire_notice){
                    .kind = WIRE_RUN,
                    .fields = &fields,
                    .texts = {port_packet_text(description, run->texts[0]), "", release,
                              has_program ? port_packet_text(description, run[1].texts[1]) : ""}});
}

// Firmware knows no directory to run in, so a relative path is taken from the user's.
static char *path_on_this_machine(const char *path) {
    char directory[WIRE_MAX_PATH];
    if (!*path || path_is_absolute(path) || !getcwd(directory, sizeof directory))
        return memory_copy_text(path);
    return memory_format("%s/%s", directory, path);
}

static void learn_module(struct port_player *player, const struct port_packet *description,
                         const struct port_record *record) {
    struct wire_module module = {.start_addr = record->numbers[0],
                                 .end_addr = record->numbers[1],
                                 .load_bias = record->numbers[2],
                                 .build_id_size =
                                     min_u64(record->texts[0].length, WIRE_MAX_BUILD_ID)};
    u64_array *starts = &player->run.module_starts;
    array_each (start, starts)
        if (*start == module.start_addr)
            return;
    if (starts->count == MOST_MODULES)
        return;
    array_push(starts, module.start_addr);
    memcpy(module.build_id, port_packet_text(description, record->texts[0]), module.build_id_size);
    CLEANUP(memory_cleanup)
    char *path = path_on_this_machine(port_packet_text(description, record->texts[1]));
    port_output_notice(
        player, (struct wire_notice){.kind = WIRE_MODULE_LOAD, .fields = &module, .texts = {path}});
}

void port_player_learn(struct port_player *player, const struct port_packet *description,
                       const struct port_packet *earlier, size_t earlier_count) {
    struct port_run *run = &player->run;
    CLEANUP(map_free) struct map to_be_created = {0};
    CLEANUP(map_free) struct map learnt = {0};
    for (size_t i = 0; i < earlier_count; i++)
        array_each (record, &earlier[i].records)
            if (record->kind == PORT_HEAP_CREATE && earlier[i].type == PORT_CALLS)
                map_put(&to_be_created, record->heap, true);
    if (!run->is_described)
        describe_run(player, description);
    uint64_t age =
        port_description_flags(description) & PORT_RUN_HAS_OLDER_BLOCKS ? 0 : WIRE_HEAP_IS_UNUSED;
    array_each (record, &description->records) {
        if (record->kind == PORT_MODULE) {
            learn_module(player, description, record);
        } else if (record->kind == PORT_HEAP_CREATE) {
            if (map_get(&run->heaps, record->heap) || map_get(&to_be_created, record->heap))
                continue;
            struct wire_heap heap = {.parent = record->numbers[0],
                                     .flags = (record->numbers[1] & WIRE_HEAP_IS_OFFSETS) | age};
            create_older_heap(player, record->heap, heap,
                              port_packet_text(description, record->texts[0]));
            map_put(&learnt, record->heap, true);
        } else if (record->kind == PORT_CORE_ADD ? map_get(&learnt, record->heap) != 0
                                                 : record->kind != PORT_RUN && !run->is_described) {
            port_output_as_it_is(player, description, record, false);
        }
    }
    run->is_described = true;
}

void port_player_describe(struct port_player *player, const struct port_packet *description) {
    struct port_run *run = &player->run;
    uint64_t flags = port_description_flags(description);
    bool is_in_doubt = run->may_lack_heaps && run->is_described;
    port_player_learn(player, description, NULL, 0);
    array_each (record, &description->records)
        if (is_in_doubt && record->kind == PORT_CORE_ADD &&
            map_get(&run->heaps, record->heap) == HEAP_LIVE)
            port_output_as_it_is(player, description, record, false);
    run->may_lack_heaps = flags & PORT_RUN_LACKS_HEAPS;
    if (flags & PORT_RUN_HAS_CUT_TEXTS && !player->has_cut_texts) {
        builder_add_lack(&player->reader.builder, LACK_CUT_NAME,
                         "the device cut some long names, scopes or marks short, so two may look "
                         "the same; raise MEMTRACE_PORT_TEXT_BYTES");
        player->has_cut_texts = true;
    }
    struct wire_pause pause = {.is_paused = (flags & PORT_RUN_IS_PAUSED) != 0};
    port_output_notice(player, (struct wire_notice){.kind = WIRE_PAUSE, .fields = &pause});
}
