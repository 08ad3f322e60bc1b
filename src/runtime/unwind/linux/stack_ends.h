// Tells the true end of a stack from a frame that merely lacks unwind information.
#pragma once

#include "runtime/linux/modules/segments.h"

// For a return address whose call has no row in its module.
bool stack_ends_at(struct segments module, uintptr_t return_addr);
