// Writes a port's raw recording. All of it is for the holder of the port's lock.
#pragma once

#include "runtime/cpu.h"
#include "runtime/port/thread.h"
#include "runtime/send/state/live_state.h"

// With the link open. Tells of the run, the modules and the live state.
void stream_begin(const struct live_state *state);

// `thread` is NULL for a record that is no thread's. A notice may also be a heap call here.
void stream_put(struct memtrace_port_thread *thread, struct caller caller,
                const struct notice *notice);

// Returns the first failure to send, after which nothing more is sent.
int stream_flush(void);
int stream_failure(void);
