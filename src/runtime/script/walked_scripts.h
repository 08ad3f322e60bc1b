// The frames that the program's own script walker gives, as a thread's script stack.
#pragma once

#include "runtime/script/script_stack.h"

// Made on first use, and then that thread state's for good.
struct walked_scripts;

// NULL if the program has no walker, or the walker gives no frames.
struct script_stack *walked_scripts_read(struct walked_scripts **scripts, struct thread *writing,
                                         const struct native_stack *native);
