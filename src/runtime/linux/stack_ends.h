// Tells the true end of a stack from a frame that merely lacks unwind information.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// For a return address whose call has no row in its module's `unwind_index`.
bool stack_ends_at(const uint8_t *unwind_index, uintptr_t return_addr);
