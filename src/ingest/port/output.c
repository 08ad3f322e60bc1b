#include "ingest/port/output.h"

#include <string.h>

_Static_assert(MOST_RECORD_WORDS * sizeof(uint64_t) >
                   sizeof(struct wire_module) + PORT_MOST_TEXTS * (size_t)(WIRE_MAX_TEXT + 16),
               "the longest texts fit");

void wire_record_add(struct wire_record *record, const void *bytes, size_t size) {
    memcpy((char *)record->words + record->size_bytes, bytes, size);
    record->size_bytes += size;
}

void port_output_record(struct port_player *player, enum wire_kind kind, uint32_t heap,
                        uint32_t keep, struct wire_record *record) {
    while (record->size_bytes % sizeof(uint64_t))
        wire_record_add(record, "", 1);
    uint64_t header =
        wire_header(kind, WIRE_HEADER_WORDS + record->size_bytes / sizeof(uint64_t), keep);
    interpreter_take(&player->interpreter, player->ring, wire_header_on_heap(header, heap),
                     record->words, player->now_ns - player->now_ns % PORT_TRACE_TICK_NS);
}

void port_output_notice(struct port_player *player, struct wire_notice notice) {
    struct wire_record record;
    record.size_bytes = 0;
    if (notice.fields)
        wire_record_add(&record, notice.fields, wire_field_bytes(notice.kind));
    for (size_t i = 0; i < COUNT_OF(notice.texts) && notice.texts[i]; i++)
        wire_record_add(&record, notice.texts[i], strlen(notice.texts[i]) + 1);
    port_output_record(player, notice.kind, notice.heap, notice.has_caller, &record);
}

void port_output_advance(struct port_player *player, uint64_t ticks) {
    player->now_ns = max_u64(player->now_ns, player->run_start_ns + (ticks << PORT_TICK_SHIFT));
}

void port_output_as_it_is(struct port_player *player, const struct port_packet *packet,
                          const struct port_record *record, bool has_caller) {
    static const enum wire_kind kinds[PORT_KIND_COUNT] = {[PORT_FREE_RANGE] = WIRE_FREE_RANGE,
                                                          [PORT_HEAP_CREATE] = WIRE_HEAP_CREATE,
                                                          [PORT_HEAP_DESTROY] = WIRE_HEAP_DESTROY,
                                                          [PORT_CORE_ADD] = WIRE_CORE_ADD,
                                                          [PORT_CORE_REMOVE] = WIRE_CORE_REMOVE,
                                                          [PORT_RESERVE] = WIRE_RESERVE,
                                                          [PORT_RELEASE] = WIRE_RELEASE,
                                                          [PORT_COMMIT] = WIRE_COMMIT,
                                                          [PORT_DECOMMIT] = WIRE_DECOMMIT,
                                                          [PORT_SCOPE_ENTER] = WIRE_SCOPE_ENTER,
                                                          [PORT_MARK] = WIRE_MARK,
                                                          [PORT_GAME_FRAME] = WIRE_GAME_FRAME,
                                                          [PORT_PAUSE] = WIRE_PAUSE};
    uint64_t fields[] = {record->numbers[0], record->numbers[1]};
    if (record->kind == PORT_HEAP_CREATE)
        fields[1] &= WIRE_HEAP_IS_OFFSETS;
    struct wire_notice notice = {.kind = kinds[record->kind],
                                 .heap = record->heap,
                                 .has_caller = has_caller,
                                 .fields = fields};
    for (size_t i = 0; i < port_layout_of(record->kind).texts; i++)
        notice.texts[i] = port_packet_text(packet, record->texts[i]);
    port_output_notice(player, notice);
}

struct port_ring *port_output_switch_thread(struct port_player *player, uint64_t serial,
                                            uint64_t id) {
    player->ring = (uint32_t)(serial % PORT_RINGS);
    struct port_ring *ring = &player->run.rings[player->ring];
    if (!ring->is_taken || ring->serial != serial) {
        *ring = (struct port_ring){.serial = serial, .is_taken = true};
        struct wire_thread thread = {.serial = serial + (player->restarts << 32), .tid = id};
        port_output_notice(player, (struct wire_notice){.kind = WIRE_THREAD, .fields = &thread});
    }
    return ring;
}
