// Reduces the call frame information at a return address to a small rule, and caches it for
// all threads. An entry is one atomic word, so the cache needs no lock.
#pragma once

#include "runtime/cpu.h"

// A frame's top is just above the slot of its return address. With no gap, that is its CFA.
enum rule_kind {
    RULE_FROM_STACK,  // top = stack pointer + offset
    RULE_FROM_FRAME,  // top = frame register + offset
    RULE_REALIGNED,   // The top is stored at frame register - offset, the caller's frame register
                      // where the frame register points.
    RULE_OUTERMOST,   // The stack ends here.
    RULE_UNKNOWN,     // Nothing says how to go on.
    RULE_NEEDS_STATE, // Only an unwinder that tracks every register can go on.

    // These are inferred, for code that has no unwind information: see inferred_rules.h.
    RULE_INFERRED_STACK, // As RULE_FROM_STACK.
    RULE_INFERRED_FRAME, // As RULE_FROM_FRAME.
    RULE_FRAME_POINTER,  // The same, but nothing proves that the function keeps a frame pointer.
    RULE_STACK_SWITCH,   // The same, and it may point into another stack.
};

#if defined(__x86_64__) && defined(__linux__)
#define RULES_ARE_INFERRED 1
#else
#define RULES_ARE_INFERRED 0
#endif

struct rule {
    uint32_t offset_bytes;
    int16_t
        saved_frame_bytes; // How far below the return slot the caller's frame register is, or 0.
    uint16_t kind;
#if CPU_HAS_GAPS
    uint32_t gap_bytes;
#endif
};

#if CPU_HAS_GAPS
#define RULE_GAP_BYTES(rule) ((rule).gap_bytes)
#define RULE_WITH_GAP(offset, saved, how, gap)                                                     \
    ((struct rule){.offset_bytes = (offset),                                                       \
                   .saved_frame_bytes = (saved),                                                   \
                   .kind = (how),                                                                  \
                   .gap_bytes = (gap)})
#else
#define RULE_GAP_BYTES(rule) 0u
#define RULE_WITH_GAP(offset, saved, how, gap)                                                     \
    ((struct rule){.offset_bytes = (offset), .saved_frame_bytes = (saved), .kind = (how)})
#endif

ALWAYS_INLINE bool rule_is_inferred(struct rule rule) {
    return RULES_ARE_INFERRED && rule.kind >= RULE_INFERRED_STACK;
}

ALWAYS_INLINE bool rule_needs_frame_register(struct rule rule) {
    return rule.kind == RULE_FROM_FRAME || rule.kind == RULE_REALIGNED ||
           (RULES_ARE_INFERRED && rule.kind >= RULE_INFERRED_FRAME);
}

ALWAYS_INLINE bool rule_trusts_frame_pointer(struct rule rule) {
    return RULES_ARE_INFERRED && rule.kind >= RULE_FRAME_POINTER;
}

// How far above the frame's top the rule reads.
ALWAYS_INLINE size_t rule_reach_bytes(struct rule rule) {
    return CPU_HOME_WORDS && rule.saved_frame_bytes < 0 ? (size_t)-rule.saved_frame_bytes : 0;
}

// RULE_NEEDS_STATE if the numbers are not those of an ordinary frame.
struct rule rule_make(enum rule_kind kind, int64_t offset_bytes, int64_t saved_frame_bytes,
                      int64_t gap_bytes);

// Each system reads its own unwind information. False for an address that is not known to be code.
bool rule_learn(uintptr_t return_addr, struct rule *rule);

bool unwind_rules_start(void);
bool unwind_rules_have_started(void);
void unwind_rules_forget(uintptr_t start_addr, uintptr_t end_addr);

// A rule from the stack pointer always moves up the stack, and finds the saved frame register
// inside the frame.
struct rule unwind_rules_get(uintptr_t return_addr);
