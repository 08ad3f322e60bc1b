// Plays a port's packets to the interpreter, as the runtime's own records. Whoever reads the
// packets gives them in their order, and says what is missing between them.
#pragma once

#include "ingest/port/description.h"

// Call port_player_free() whatever this returns.
bool port_player_init(struct port_player *player, struct catalog *catalog, struct output_file *file,
                      struct symbol_places places, struct error *err);
void port_player_free(struct port_player *player);

void port_player_play(struct port_player *player, const struct port_packet *packet);

// Packets are missing, from now until then. `events` is 0 if that is not known.
void port_player_add_gap(struct port_player *player, uint64_t events, uint64_t to_ticks);
// Ends all blocks and heaps, after a mark. Ticks then count from now.
void port_player_restart(struct port_player *player);
// The recording was ended on purpose, and the device went on.
void port_player_end_on_purpose(struct port_player *player);

// Brings the builder up to date, or with `is_last` leaves it to be finished.
void port_player_settle(struct port_player *player, bool is_last);
