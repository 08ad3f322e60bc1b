// Steps out of a frame that has no unwind information, by a rule that was inferred from its code.
//
// Such a rule can be wrong, so a step counts only if it leads to a return address that may be this
// frame's. Inside a module that is one just after a call. A JIT compiler's need not be, and a
// register that is no frame pointer may point at a frame that is long gone. So a walk that has
// trusted a frame pointer must also reach the end of the stack, or a frame of the previous one.
// Otherwise it is cut where it first trusted one.
//
// These exist only if RULES_ARE_INFERRED.
#pragma once

#include "runtime/unwind/stack_bounds.h"
#include "runtime/unwind/stack_frame.h"

// Whether it lies in no module.
bool inferred_code_is_generated(uintptr_t return_addr);

// Reads nothing at or above `stack_top`. False if the caller's frame is in doubt.
bool inferred_step(struct frame_position *at, struct rule rule, uintptr_t stack_top);

// The same on a stack of unknown size. It grows `readable`, or moves it to the caller's stack.
bool inferred_step_anywhere(struct frame_position *at, struct rule rule,
                            struct address_range *readable);
