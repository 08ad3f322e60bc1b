#include "runtime/unwind/stack_bounds.h"

#include "runtime/linux/os.h"

#include <sys/resource.h>

void stack_bounds_start(struct stack_bounds *bounds, bool is_main_thread) {
    if (is_main_thread) {
        // The kernel leaves these bytes above the first frame, and maps nothing else where this
        // stack may grow.
        uintptr_t high = os_auxiliary_value(AT_RANDOM) & -sizeof high;
        struct rlimit limit = {0};
        SYSCALL(SYS_getrlimit, RLIMIT_STACK, (long)&limit);
        uintptr_t size = limit.rlim_cur < MAX_STACK_BYTES ? limit.rlim_cur : MAX_STACK_BYTES;
        *bounds = (struct stack_bounds){.known = {.low = high - size, .high = high},
                                        .has_found_bottom = true};
    } else {
        // libc puts a thread's descriptor at the top of its stack, and a guard page at the bottom.
        uintptr_t high = cpu_thread_pointer();
        *bounds = (struct stack_bounds){.known = {.low = page_of(high), .high = high},
                                        .has_found_bottom = false};
    }
}

bool stack_bounds_reach(struct stack_bounds *bounds, uintptr_t address) {
    struct address_range *known = &bounds->known;
    if (address >= known->high || known->high - address > MAX_STACK_BYTES)
        return false;
    while (address < known->low && !bounds->has_found_bottom) {
        if (os_is_readable(known->low - CPU_PAGE_BYTES))
            known->low -= CPU_PAGE_BYTES;
        else
            bounds->has_found_bottom = true;
    }
    return address >= known->low;
}
