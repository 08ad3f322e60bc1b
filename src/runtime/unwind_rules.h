// Reduces the call frame information at a return address to a small rule, and caches it for
// all threads. An entry is one atomic word, so the cache needs no lock.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum rule_kind {
    RULE_FROM_STACK,  // CFA = stack pointer + offset
    RULE_FROM_FRAME,  // CFA = frame register + offset
    RULE_REALIGNED,   // The CFA is stored at frame register - offset, the caller's frame register
                      // where the frame register points.
    RULE_OUTERMOST,   // The stack ends here.
    RULE_UNKNOWN,     // Nothing says how to go on.
    RULE_NEEDS_STATE, // Only an unwinder that tracks every register can go on.
};

struct rule {
    uint32_t offset_bytes;
    uint16_t saved_frame_bytes; // How far below the CFA the caller's frame register is, or 0.
    uint16_t kind;
};

bool unwind_rules_start(void);
void unwind_rules_forget(uintptr_t start_addr, uintptr_t end_addr);

// A rule from the stack pointer always moves up the stack, and finds the saved frame register
// inside the frame.
struct rule unwind_rules_get(uintptr_t return_addr);
