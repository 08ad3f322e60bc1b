// Begins a recording, and pauses it.
#pragma once

#include "runtime/tracer/tracer.h"

enum recording_kind {
    RECORDING_IS_NEW,
    RECORDING_IS_FORKED, // It goes on from the parent's, so the table of modules is up to date.
};

// The pool is a new one, or that of this process's last recording. The view is kept.
enum pool_problem tracer_prepare(struct pool_view *view);
// Sends the modules, and whatever `send_first` does if it is not NULL, before any thread's events.
// Nothing may be changing the loader's list.
void tracer_begin(enum recording_kind kind, void (*send_first)(struct thread *thread));

// Block events are left out while it is paused.
void tracer_set_paused(bool is_paused);
