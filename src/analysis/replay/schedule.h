// Puts the commands of several threads in an order with few switches between them.
//
// The player runs one thread at a time, and a switch costs as much as hundreds of calls. So the
// calls of a short window of the run are queued by thread, and then each thread runs as far as it
// can: until it needs a block that another has yet to make. A slot is not used again in the window
// that freed it, so that is the only dependency.
#pragma once

#include "analysis/replay/commands.h"
#include "base/containers/array.h"

enum { MOST_WINDOW_COMMANDS = 1 << 15 };

typedef ARRAY(struct player_command) player_command_array;

struct command_queue {
    player_command_array commands;
    size_t done_count;
};

// It starts as zeros.
struct schedule {
    player_command_array ready; // For the caller to take.
    size_t window_commands;

    ARRAY(struct command_queue) queues; // By thread.
    u32_array waiting_threads;
    uint32_t running_thread;
    ARRAY(bool) is_awaited; // By slot: the command that fills it is still queued.
    u32_array free_slots, slots_freed_in_window;
};

void schedule_free(struct schedule *schedule);

// For a command that makes a block.
uint32_t schedule_take_slot(struct schedule *schedule);
// A call or a touch, by that thread.
void schedule_add(struct schedule *schedule, uint32_t thread, struct player_command command);
void schedule_end_window(struct schedule *schedule);
// Any other command. It comes after all that were added before.
void schedule_add_after_all(struct schedule *schedule, struct player_command command);
