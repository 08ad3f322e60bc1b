// How a player hands the runtime's records to its interpreter, at its own time and on its own ring.
#pragma once

#include "ingest/port/player_state.h"

enum { PORT_TRACE_TICK_NS = 1000, MOST_RECORD_WORDS = 4000 };

// One of the runtime's records, as it is put together.
struct wire_record {
    size_t size_bytes;
    uint64_t words[MOST_RECORD_WORDS];
};

struct wire_notice {
    enum wire_kind kind;
    uint32_t heap;
    bool has_caller;
    const void *fields;
    const char *texts[4];
};

void wire_record_add(struct wire_record *record, const void *bytes, size_t size);

void port_output_record(struct port_player *player, enum wire_kind kind, uint32_t heap,
                        uint32_t keep, struct wire_record *record);
void port_output_notice(struct port_player *player, struct wire_notice notice);
// For the kinds whose numbers and texts are those of the runtime's record, in the same order.
void port_output_as_it_is(struct port_player *player, const struct port_packet *packet,
                          const struct port_record *record, bool has_caller);

// Time never goes back.
void port_output_advance(struct port_player *player, uint64_t ticks);
// `id` matters only for a thread that is new.
struct port_ring *port_output_switch_thread(struct port_player *player, uint64_t serial,
                                            uint64_t id);
