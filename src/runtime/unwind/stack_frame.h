// A frame of a stack, as a walk finds it.
#pragma once

#include "runtime/unwind/unwind_rules.h"
#include "wire/records.h"

enum { FRAME_ADDRESS_BITS = 48 };

// A frame is known by its return address and by its gap, which goes into the unused bits above.
ALWAYS_INLINE uintptr_t frame_identity(uintptr_t return_addr, size_t gap_bytes) {
    return return_addr | gap_bytes / sizeof(uintptr_t) << FRAME_ADDRESS_BITS;
}

// Of an identity, or of a word from the stack.
ALWAYS_INLINE uintptr_t frame_address(uintptr_t word) {
    return CPU_HAS_GAPS ? cpu_plain_address(word & (((uintptr_t)1 << FRAME_ADDRESS_BITS) - 1))
                        : word;
}

struct walked_frame {
    const uintptr_t *return_slot;
    uintptr_t identity;
    const uintptr_t *frame_register; // Where its value in this frame is kept.
    struct rule rule;
};

struct frame_position {
    const uintptr_t *return_slot;
    const uintptr_t *frame_register; // Most frames never need its value.
    size_t gap_bytes;
};

ALWAYS_INLINE uintptr_t position_stack_pointer(struct frame_position at) {
    return (uintptr_t)(at.return_slot + 1) + (CPU_HAS_GAPS ? at.gap_bytes : 0);
}
