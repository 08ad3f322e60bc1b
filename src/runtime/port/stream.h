// Turns calls into records in packets, and repeats the description of the run between them. All of
// it is for the holder of the port's lock.
#pragma once

#include "runtime/port/call.h"

// `run_flags` is PORT_RUN_HAS_OLDER_BLOCKS or 0.
void stream_begin(struct port_sink *sink, unsigned run_flags);

// For the descriptions from now on. Only this needs no lock.
void stream_note_cut_text(void);

// Unless `may_walk`, the call's stack is its caller alone.
void stream_put(struct memtrace_port_thread *thread, const struct port_call *call, bool may_walk);
// Only the record, into the open packet.
void stream_put_record(const struct port_call *call);

// Ends the open packet.
void stream_flush(void);
void stream_repeat_description(void);
