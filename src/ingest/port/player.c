#include "ingest/port/player.h"

#include "base/os/clock.h"
#include "ingest/port/output.h"

#include <string.h>

static const uint64_t LATEST_RUN_START_NS = UINT64_C(1) << 60;

bool port_player_init(struct port_player *player, struct catalog *catalog, struct output_file *file,
                      struct symbol_places places, struct error *err) {
    struct builder *builder = &player->reader.builder;
    player->reader.intake = &player->interpreter.intake;
    builder_init(builder, catalog, file, (struct builder_options){.tick_ns = PORT_TRACE_TICK_NS});
    player->resolver = resolver_create(places, err);
    if (!player->resolver || !builder_start(builder, 0, 0, err))
        return false;
    interpreter_init(&player->interpreter, builder, player->resolver, 0);
    return true;
}

static void run_free(struct port_run *run) {
    map_free(&run->heaps);
    array_free(&run->heap_numbers);
    array_free(&run->module_starts);
    memset(run, 0, sizeof *run);
}

void port_player_free(struct port_player *player) {
    resolver_destroy(player->resolver);
    interpreter_free(&player->interpreter);
    builder_free(&player->reader.builder);
    strings_free(&player->functions);
    run_free(&player->run);
}

// What lasts for one packet.
struct playing {
    const struct port_packet *packet;
    u32_array function_numbers;
    uint64_t scope;
};

static void name_thread(struct port_player *player, const struct port_packet *packet,
                        const struct port_record *record) {
    struct port_ring *ring =
        port_output_switch_thread(player, record->numbers[0], record->numbers[1]);
    char name[WIRE_NAME_BYTES] = "";
    memcpy(name, port_packet_text(packet, record->texts[0]),
           min_u64(record->texts[0].length, sizeof name - 1));
    if (strcmp(name, ring->name) == 0)
        return;
    memcpy(ring->name, name, sizeof name);
    // Threads may share an id, so it is named by its ring.
    intake_advance(&player->interpreter.intake, player->now_ns);
    builder_rename_thread(&player->reader.builder,
                          player->interpreter.rings.items[player->ring].thread, name);
}

static void define_function(struct port_player *player, struct playing *playing,
                            const struct port_record *record) {
    const char *language = port_packet_text(playing->packet, record->texts[0]);
    const char *name = port_packet_text(playing->packet, record->texts[1]);
    const char *file = port_packet_text(playing->packet, record->texts[2]);
    CLEANUP(memory_cleanup)
    char *key =
        memory_format("%zu %zu %s%s%s", strlen(language), strlen(name), language, name, file);
    size_t known = strings_count(&player->functions);
    uint32_t number = strings_add(&player->functions, key);
    array_push(&playing->function_numbers, number);
    if (strings_count(&player->functions) != known)
        port_output_notice(
            player, (struct wire_notice){.kind = WIRE_SCRIPT_FUNCTION,
                                         .fields = &(struct wire_script_function){.number = number},
                                         .texts = {language, name, file}});
}

static void add_stack(struct wire_record *out, const struct playing *playing, uint32_t stack) {
    const struct port_stack_frame *frames = playing->packet->frames.items;
    uint64_t *words = out->words + out->size_bytes / sizeof(uint64_t);
    out->size_bytes += stack ? frames[stack - 1].depth * sizeof(uint64_t) : 0;
    for (; stack; stack = frames[stack - 1].outer) {
        uint64_t word = frames[stack - 1].word;
        if (wire_frame_is_scripted(word) &&
            wire_frame_function(word) < playing->function_numbers.count)
            word = wire_script_frame(playing->function_numbers.items[wire_frame_function(word)],
                                     wire_frame_line(word));
        words[frames[stack - 1].depth - 1] = word;
    }
}

static void play_event(struct port_player *player, const struct playing *playing,
                       const struct port_record *record) {
    static const enum wire_kind kinds[] = {[PORT_ALLOCATE] = WIRE_ALLOCATE,
                                           [PORT_REALLOCATE] = WIRE_REALLOCATE,
                                           [PORT_FREE] = WIRE_FREE,
                                           [PORT_FREE_BARE] = WIRE_FREE_BARE};
    struct port_ring *ring = &player->run.rings[player->ring];
    if (ring->scope != playing->scope) {
        ring->scope = playing->scope;
        port_output_notice(
            player, (struct wire_notice){.kind = WIRE_SCOPE,
                                         .fields = &(struct wire_scope){.token = ring->scope}});
    }
    struct wire_record out;
    out.size_bytes = 0;
    wire_record_add(&out, record->numbers, wire_field_bytes(kinds[record->kind]));
    add_stack(&out, playing, record->stack);
    port_output_record(player, kinds[record->kind], record->heap, 0, &out);
}

static void play_notice(struct port_player *player, const struct playing *playing,
                        const struct port_record *record) {
    if (record->stack) {
        struct wire_record caller;
        caller.size_bytes = 0;
        add_stack(&caller, playing, record->stack);
        port_output_record(player, WIRE_STACK, 0, 0, &caller);
    }
    port_output_as_it_is(player, playing->packet, record, record->stack != 0);
    if (record->kind == PORT_SCOPE_ENTER)
        player->run.rings[player->ring].scope = record->numbers[0];
    else if (record->kind == PORT_HEAP_CREATE)
        port_run_set_heap(&player->run, record->heap, HEAP_LIVE);
    else if (record->kind == PORT_HEAP_DESTROY && map_get(&player->run.heaps, record->heap))
        port_run_set_heap(&player->run, record->heap, HEAP_DESTROYED);
}

static void play_call(struct port_player *player, struct playing *playing,
                      const struct port_record *record) {
    switch (record->kind) {
    case PORT_THREAD:
        name_thread(player, playing->packet, record);
        break;
    case PORT_SWITCH:
        port_output_switch_thread(player, record->numbers[0], 0);
        break;
    case PORT_SCOPE:
        playing->scope = record->numbers[0];
        break;
    case PORT_SCRIPT_FUNCTION:
        define_function(player, playing, record);
        break;
    case PORT_LOSS:
        port_output_notice(player, (struct wire_notice){
                                       .kind = WIRE_GAP,
                                       .fields = &(struct wire_gap){.events = record->numbers[0]}});
        break;
    case PORT_SHUTDOWN:
        port_player_end_on_purpose(player);
        break;
    default:
        if (port_run_lacks_heap(&player->run, record))
            port_player_create_unnamed_heap(player, record->heap);
        if (port_is_event(record->kind))
            play_event(player, playing, record);
        else
            play_notice(player, playing, record);
    }
}

void port_player_play(struct port_player *player, const struct port_packet *packet) {
    port_output_advance(player, packet->ticks);
    if (packet->type == PORT_DESCRIPTION) {
        port_player_describe(player, packet);
        return;
    }
    struct playing playing = {.packet = packet};
    array_each (record, &packet->records) {
        port_output_advance(player, record->ticks);
        play_call(player, &playing, record);
    }
    array_free(&playing.function_numbers);
}

void port_player_add_gap(struct port_player *player, uint64_t events, uint64_t to_ticks) {
    struct wire_gap gap = {.events = events, .from_ns = player->now_ns};
    port_output_advance(player, to_ticks);
    gap.to_ns = player->now_ns;
    port_output_notice(player, (struct wire_notice){.kind = WIRE_GAP, .fields = &gap});
}

void port_player_restart(struct port_player *player) {
    struct port_run *run = &player->run;
    port_output_notice(player,
                       (struct wire_notice){.kind = WIRE_PAUSE, .fields = &(struct wire_pause){0}});
    port_output_notice(player, (struct wire_notice){.kind = WIRE_MARK, .texts = {"restart"}});
    player->now_ns += PORT_TRACE_TICK_NS; // So the blocks are still live at the mark's time.
    port_output_switch_thread(player, run->rings[player->ring].serial, 0);
    array_each (heap, &run->heap_numbers) {
        if (map_get(&run->heaps, *heap) != HEAP_LIVE)
            continue;
        struct wire_free_range all = {.last_address = UINT64_MAX};
        port_output_notice(
            player, (struct wire_notice){.kind = WIRE_FREE_RANGE, .heap = *heap, .fields = &all});
        port_output_notice(player, (struct wire_notice){.kind = WIRE_HEAP_DESTROY, .heap = *heap});
    }
    array_each (start, &run->module_starts)
        port_output_notice(
            player, (struct wire_notice){.kind = WIRE_MODULE_UNLOAD,
                                         .fields = &(struct wire_address){.address = *start}});
    run_free(run);
    player->restarts++;
    player->run_start_ns = min_u64(player->now_ns, LATEST_RUN_START_NS);
    player->interpreter.ending = (struct run_ending){0};
}

void port_player_end_on_purpose(struct port_player *player) {
    struct wire_ending ending = {.code = wire_ending_code(ENDING_SHUTDOWN)};
    port_output_notice(player,
                       (struct wire_notice){.kind = WIRE_ENDING, .fields = &ending, .texts = {""}});
}

void port_player_settle(struct port_player *player, bool is_last) {
    struct builder *builder = &player->reader.builder;
    if (!is_last) {
        interpreter_settle(&player->interpreter, player->now_ns, false);
        resolver_exchange(player->resolver, builder, 0);
        return;
    }
    interpreter_finish(&player->interpreter);
    struct resolver_progress progress;
    do
        progress = resolver_exchange(player->resolver, builder, NS_PER_SECOND);
    while (progress.done < progress.total);
}
