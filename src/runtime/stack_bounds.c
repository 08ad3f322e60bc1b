#include "runtime/stack_bounds.h"

#include "runtime/cpu_x86_64.h"
#include "runtime/os.h"

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static const uintptr_t MAX_STACK_BYTES = (uintptr_t)4 << 30;
static const uintptr_t MAX_FRAME_BYTES = (uintptr_t)64 << 20;

bool address_range_grow(struct address_range *range, uintptr_t address) {
    uintptr_t last = address + sizeof(uintptr_t) - 1;
    if (address < range->low || last - range->low > MAX_STACK_BYTES ||
        (last >= range->high && last - range->high > MAX_FRAME_BYTES))
        return false;
    while (last >= range->high) {
        if (!os_is_readable(range->high))
            return false;
        range->high = page_of(range->high) + CPU_PAGE_BYTES;
    }
    return true;
}

void stack_bounds_start(struct stack_bounds *bounds, bool is_main_thread) {
    if (is_main_thread) {
        // The kernel maps nothing else where this stack may grow.
        uintptr_t high = (uintptr_t)__libc_stack_end;
        uint64_t limit = os_main_stack_limit_bytes();
        uintptr_t size = limit < MAX_STACK_BYTES ? limit : MAX_STACK_BYTES;
        *bounds = (struct stack_bounds){{high - size, high}, true};
    } else {
        // glibc puts a thread's descriptor at the top of its stack, and a guard page at the bottom.
        uintptr_t high = cpu_thread_pointer();
        *bounds = (struct stack_bounds){{page_of(high), high}, false};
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
