// Which stack memory the unwinder may read. pthread_getattr_np() would tell, but it allocates and
// takes a lock that its other callers hold while they allocate.
#pragma once

#include "runtime/cpu.h"

#define MAX_STACK_BYTES ((uintptr_t)4 << 30)

// Memory known to be readable.
struct address_range {
    uintptr_t low;
    uintptr_t high;
};

struct stack_bounds {
    struct address_range known; // Of the thread's own stack. The word at its top is readable too.
    bool has_found_bottom;
};

ALWAYS_INLINE bool address_range_holds(struct address_range range, uintptr_t address) {
    return address - range.low < range.high - range.low;
}

// Checks page by page, and grows the range to hold the word at `address` if it can.
bool address_range_grow(struct address_range *range, uintptr_t address);

void stack_bounds_start(struct stack_bounds *bounds, bool is_main_thread);

// False when `address` is on some other stack, such as a fiber's or a signal handler's.
bool stack_bounds_reach(struct stack_bounds *bounds, uintptr_t address);

// Whether the system says that the thread has gone to another stack, as Windows does of fibers.
ALWAYS_INLINE bool stack_bounds_have_moved(const struct stack_bounds *bounds) {
    return !cpu_may_have_stack_top(bounds->known.high);
}
