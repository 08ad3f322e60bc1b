// Makes each signal meant for the program reach it exactly once, while the recorder lives on.
//
// A signal sent to the recorder alone must be passed on. One sent to the whole process group, as
// Ctrl-C and `timeout` send it, has reached the program already. The two look alike, so a small
// witness process in the same group tells them apart: it gets only the second kind.
#pragma once

#include "record/linux/launch/launch.h"

#include <pthread.h>
#include <stdatomic.h>

struct signal_relay {
    pid_t program;
    pid_t witness;
    int witness_fd;
    int signal_fd;
    int stop_fd;
    pthread_t thread;
    bool is_running;
    _Atomic uint64_t program_ended_ns; // By the monotonic clock; 0 while it runs.
    atomic_bool was_interrupted;       // By a signal that came after the program ended.
};

// Before the program starts: holds signals for the relay, and keeps them from ending the recorder.
void signal_relay_block(struct inherited_signals *inherited);

// Call it before starting any other thread.
bool signal_relay_start(struct signal_relay *relay, pid_t program, struct error *err);
void signal_relay_stop(struct signal_relay *relay);
