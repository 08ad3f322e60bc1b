#include "runtime/unwind/stack_bounds.h"

void stack_bounds_start(struct stack_bounds *bounds, bool is_main_thread) {
    (void)is_main_thread;
    *bounds = (struct stack_bounds){.known = {.low = cpu_stack_bottom(), .high = cpu_stack_top()}};
}

bool stack_bounds_reach(struct stack_bounds *bounds, uintptr_t address) {
    bounds->known.low = cpu_stack_bottom();
    return address_range_holds(bounds->known, address);
}
