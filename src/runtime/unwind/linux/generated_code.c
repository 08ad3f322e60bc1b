#include "runtime/unwind/linux/generated_code.h"

#include "runtime/os.h"
#include "runtime/unwind/unwind_rules.h"

static atomic_bool has_seen_generated_code;

bool generated_code_may_be_at(uintptr_t return_addr) {
    if (!RULES_ARE_INFERRED || return_addr >= CPU_ADDRESS_SPACE_BYTES ||
        !os_is_readable(return_addr))
        return false;
    atomic_store(&has_seen_generated_code, true);
    return true;
}

void generated_code_forget(uintptr_t start_addr, uintptr_t end_addr) {
    if (atomic_load(&has_seen_generated_code))
        unwind_rules_forget(start_addr, end_addr);
}
