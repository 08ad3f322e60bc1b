// Walks a thread's stack, but only the part that changed since its last event.
//
// Unwinding is a function of the registers and of a few stack words. The unwinder remembers the
// words that the previous stack depended on. When a walk reaches one of that stack's frames with
// the same registers, and the words beyond it still hold the same values, the rest is the same.
#pragma once

#include "runtime/cpu.h"
#include "runtime/unwind/stack_bounds.h"
#include "runtime/unwind/stack_frame.h"
#include "wire/records.h"

#include <stddef.h>

// A stack word and what it held: a frame's identity, or a saved register that a CFA depends on.
struct stack_check {
    const uintptr_t *slot;
    uintptr_t value;
};

// Beside each check of a return address.
struct known_frame {
    uintptr_t frame_register; // 0 when no frame from here outwards depends on it.
    size_t depth;             // Frames up to and including this one.
};

struct recent_rule {
    uintptr_t return_addr;
    struct rule rule;
};

enum { ROUTE_FRAMES = 15 };

// A short walk that has been made before, in two cache lines.
struct route {
    uint32_t signature;
    uint16_t meeting_distance; // In words from the first slot to where it met the previous stack.
    uint8_t count;
    uint8_t checks_dropped;
    uint64_t frames[ROUTE_FRAMES]; // Outermost first: return address << 16 | its slot's distance.
};

enum {
    UNWINDER_ROUTE_BITS = 9,
    UNWINDER_RECENT_RULES = 2048,
    // The first checks always pass, and lie above every frame: they end searches and pad loops.
    UNWINDER_FIRST_CHECK = 4,
    UNWINDER_FIRST_CAPACITY = 256,
};

// A frame needs up to three checks, and a stack that is cut has one frame more.
#define UNWINDER_CHECKS_FOR(capacity) (UNWINDER_FIRST_CHECK + 3 * ((capacity) + 1))

struct unwinder_tables {
    _Alignas(64) struct route routes[1 << UNWINDER_ROUTE_BITS];
    // Each frame waits for its rule, and the shared cache is too large to stay near the CPU.
    struct recent_rule recent_rules[UNWINDER_RECENT_RULES];
};

struct unwinder {
    struct stack_bounds bounds;
    struct stack_check *last_check;
    uint32_t modules_epoch;
    uintptr_t first_frame_register; // Of the hook's caller.
    uint32_t history;               // Of the last few walks.
    // Only busy threads get tables of their own. The others read one that stays empty.
    bool uses_tables;
    uint32_t rules_fetched;
    struct unwinder_tables *tables;

    // The three arrays have room for a stack this deep. They start as those below, and move to
    // larger ones when the thread's stack needs that.
    size_t capacity;
    struct walked_frame *walked; // Innermost first.
    struct stack_check *checks;  // Outermost first.
    struct known_frame *known;

    struct walked_frame first_walked[UNWINDER_FIRST_CAPACITY + 1];
    struct stack_check first_checks[UNWINDER_CHECKS_FOR(UNWINDER_FIRST_CAPACITY)];
    struct known_frame first_known[UNWINDER_CHECKS_FOR(UNWINDER_FIRST_CAPACITY)];
};

// The new stack: the previous one's `keep` outermost frames, then `count` in unwinder.walked.
// Small enough to travel in registers.
struct stack_change {
    uint16_t keep;
    uint16_t count;
    bool uses_frame_register;       // Or has a frame that is out of the ordinary in another way.
    struct stack_check *kept_check; // NULL when later walks cannot build on this one.
};

// Once, for one that starts as zeros and does not move.
void unwinder_init(struct unwinder *unwinder);
// For each thread that gets it.
void unwinder_start(struct unwinder *unwinder, bool is_main_thread);

// Drops all that it remembers: the modules have changed, or it was left in the middle of an update.
void unwinder_reset(struct unwinder *unwinder);

ALWAYS_INLINE struct recent_rule *unwinder_recent_rule(struct unwinder *unwinder,
                                                       uintptr_t return_addr) {
    return &unwinder->tables
                ->recent_rules[(return_addr >> CPU_CODE_ALIGNMENT_BITS) % UNWINDER_RECENT_RULES];
}

// Drops the previous stack.
ALWAYS_INLINE void unwinder_forget(struct unwinder *unwinder) {
    unwinder->last_check = &unwinder->checks[UNWINDER_FIRST_CHECK - 1];
}

// The rest is for the hot path, in unwinder_walk.h.

// For all that unwinder_walk() does not handle: other stacks, signal frames, very deep stacks.
struct stack_change unwinder_walk_slowly(struct unwinder *unwinder, struct caller caller);

// The last check before the first that fails.
struct stack_check *unwinder_last_sound_check(struct unwinder *unwinder);
struct rule unwinder_fetch_rule(struct unwinder *unwinder, uintptr_t return_addr);
// Moves to the caller's frame by any rule, reading nothing at or above `stack_top`.
bool unwinder_step(struct frame_position *at, struct rule rule, uintptr_t stack_top);
// Makes the walked stack the one that the next walk is compared with.
void unwinder_accept_any(struct unwinder *unwinder, struct stack_change change);

ALWAYS_INLINE struct known_frame *unwinder_known(struct unwinder *unwinder,
                                                 const struct stack_check *check) {
    return &unwinder->known[check - unwinder->checks];
}
