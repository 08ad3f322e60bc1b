// Tells the true end of a stack from a frame that merely lacks unwind information.
#pragma once

#include "runtime/linux/modules/segments.h"

// For a return address whose call has no row in its module.
bool stack_ends_at(struct segments module, uintptr_t return_addr);
// One of the ways: no call returns to a function's first byte, but makecontext() plants such an
// address beneath each fiber.
bool stack_ends_at_planted(struct segments module, uintptr_t return_addr);
