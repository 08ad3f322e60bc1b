// A port's one recording, and the lock around it.
#pragma once

#include "runtime/port/call.h"

#include <memtrace/memtrace.h>

// Needs no lock.
bool recording_is_on(void);
// Takes the lock, or defers the call. One that creates a heap gets the heap's number.
void recording_put(struct port_call *call);

// NULL for a call that has interrupted another, which would wait for it for ever.
struct memtrace_port_thread *recording_lock(void);
void recording_unlock(struct memtrace_port_thread *thread);

// The rest are for the holder of the lock.

// NULL unless a recording has begun and has not been shut down.
struct port_sink *recording_sink(void);
// With its sink open. Returns an errno value, and has then closed it.
int recording_begin(struct port_sink *sink, unsigned flags);

static inline bool recording_knows_flags(unsigned flags) {
    return flags < 2 * MEMTRACE_KEEP_TRYING;
}
