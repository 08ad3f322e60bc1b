// The player's process: starting it on an allocator, looking at its memory, and ending it.
#pragma once

#include "engine/replayer.h"

#include <sys/types.h>

// It starts as zeros.
struct player_process {
    pid_t pid;
    int socket, statm_fd;
};

// Sets the run's `library_path` or `is_missing`. Call player_process_end() whatever this returns.
bool player_process_start(struct player_process *process, const struct replay_plan *plan,
                          const struct allocator *allocator, struct replay_run *run,
                          struct error *err);
// Returns its wait status.
int player_process_end(struct player_process *process);

uint64_t player_process_anonymous_bytes(const struct player_process *process);
