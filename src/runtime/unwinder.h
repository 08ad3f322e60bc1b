// Walks a thread's stack, but only the part that changed since its last event.
//
// Unwinding is a function of the registers and of a few stack words. The unwinder remembers the
// words that the previous stack depended on. When a walk reaches one of that stack's frames with
// the same registers, and the words beyond it still hold the same values, the rest is the same.
#pragma once

#include "runtime/cpu_x86_64.h"
#include "runtime/stack_bounds.h"
#include "runtime/unwind_rules.h"
#include "wire/records.h"

#include <stddef.h>

// A stack word and what it held: a return address, or a saved register that a CFA depends on.
struct stack_check {
    const uintptr_t *slot;
    uintptr_t value;
};

// Beside each check of a return address.
struct known_frame {
    uintptr_t frame_register; // 0 when no frame from here outwards depends on it.
    size_t depth;             // Frames up to and including this one.
};

struct walked_frame {
    const uintptr_t *return_slot;
    uintptr_t return_addr;
    uintptr_t frame_register;
    struct rule rule;
};

enum {
    // The first checks always pass and match no frame, so that loops can overshoot into them.
    UNWINDER_FIRST_CHECK = 4,
    UNWINDER_MAX_CHECKS = UNWINDER_FIRST_CHECK + 3 * (WIRE_MAX_FRAMES + 1),
};

// Large, and touched only as deep as the stack goes.
struct unwinder {
    struct stack_bounds bounds;
    size_t last_check;
    uint32_t modules_epoch;
    struct walked_frame walked[WIRE_MAX_FRAMES + 1]; // Innermost first.
    struct stack_check checks[UNWINDER_MAX_CHECKS];  // Outermost first.
    struct known_frame known[UNWINDER_MAX_CHECKS];
};

// The new stack: the previous one's `keep` outermost frames, then `count` in unwinder.walked.
struct stack_change {
    size_t keep;
    size_t count;
    size_t kept_check;
    bool is_reusable; // Later walks may build on it.
};

void unwinder_start(struct unwinder *unwinder, bool is_main_thread);

ALWAYS_INLINE void unwinder_forget(struct unwinder *unwinder) {
    unwinder->last_check = UNWINDER_FIRST_CHECK - 1;
}
