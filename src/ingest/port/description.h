// What a player makes of a device's description: its run, modules and heaps.
#pragma once

#include "ingest/port/player_state.h"

// Whether it would be misread without a description first.
bool port_player_needs_description(const struct port_player *player,
                                   const struct port_packet *packet);
// Takes from a description what is not known yet. The packets are those that came before it and are
// still to be played.
void port_player_learn(struct port_player *player, const struct port_packet *description,
                       const struct port_packet *earlier, size_t earlier_count);
// In its own place, a description also makes up for lost calls that added cores or ended a pause.
void port_player_describe(struct port_player *player, const struct port_packet *description);

void port_run_set_heap(struct port_run *run, uint32_t heap, enum port_heap_state state);
// Whether the record is on a heap that may have been created unseen.
bool port_run_lacks_heap(const struct port_run *run, const struct port_record *record);
void port_player_create_unnamed_heap(struct port_player *player, uint32_t number);
