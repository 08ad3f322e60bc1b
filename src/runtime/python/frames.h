// Reads the calling thread's Python frames from memory, and places them among its native frames.
#pragma once

#include "runtime/script/script_stack.h"

// A script_reader, for an interpreter that is running.
void python_frames_read(struct thread *writing, const struct native_stack *native,
                        struct script_stack *stack);
// For an event that gets no Python frames.
void python_frames_forget(struct thread *writing, struct script_stack *stack);
