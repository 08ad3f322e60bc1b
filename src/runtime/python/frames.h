// Reads the calling thread's Python frames from memory, and places them among its native frames.
#pragma once

#include "runtime/script/script_stack.h"

// These two are a script_reader's. The second is only for an interpreter that is running.
uint64_t python_frames_hash(struct thread *writing, const struct stack_view *native,
                            enum stack_purpose purpose);
void python_frames_read(struct thread *writing, const struct native_stack *native,
                        struct script_stack *stack);
// For an event that gets no Python frames.
void python_frames_forget(struct thread *writing, struct script_stack *stack);
