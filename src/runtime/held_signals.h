// Brackets a write that the runtime makes on one of the program's threads, so that its failure
// raises no SIGXFSZ or SIGPIPE there.
#pragma once

#include <signal.h>
#include <stdint.h>

struct held_signals {
    uint64_t mask;
    sigset_t pending_before;
};

struct held_signals held_signals_begin(void);
// `failure` is the write's errno value, or 0.
void held_signals_end(const struct held_signals *held, int failure);
