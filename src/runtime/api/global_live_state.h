// The process's one live_state of what the API has been told: the heaps, cores, reservations and
// committed ranges that exist now. It is kept whether or not anything is recording, so that a
// recording that starts late knows them.
#pragma once

#include "runtime/tracer/control.h"
#include "runtime/write/notices.h"

// Applies a notice about one of these, and sends it if recording. Takes a lock.
void global_live_state_change(struct caller caller, const struct notice *notice);

// tracer_begin(), with all of the state sent first.
void global_live_state_begin_recording(enum recording_kind kind);
// The same, for a recording that a launcher begins before the program's own code has run.
void global_live_state_begin_with_program(void);

void global_live_state_before_fork(void);
void global_live_state_after_fork(bool is_child);
