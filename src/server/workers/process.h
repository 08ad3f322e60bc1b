// A worker's process, as its server sees it.
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct worker_process {
    pid_t pid; // 0 when there is none.
    int socket;
};

bool worker_process_start(struct worker_process *process, struct error *err);
// Kills it, if there is one. Returns its wait status.
int worker_process_end(struct worker_process *process);

// Lowers the priority of all its threads.
void worker_process_yield(const struct worker_process *process);
