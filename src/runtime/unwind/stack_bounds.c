#include "runtime/unwind/stack_bounds.h"

#include "runtime/os.h"

static const uintptr_t MAX_FRAME_BYTES = (uintptr_t)64 << 20;

bool address_range_grow(struct address_range *range, uintptr_t address) {
    uintptr_t last = address + sizeof(uintptr_t) - 1;
    if (address < range->low || last - range->low > MAX_STACK_BYTES ||
        (last >= range->high && last - range->high > MAX_FRAME_BYTES))
        return false;
    while (last >= range->high) {
        if (!os_is_readable(range->high))
            return false;
        range->high = (range->high | (CPU_PAGE_BYTES - 1)) + 1;
    }
    return true;
}
