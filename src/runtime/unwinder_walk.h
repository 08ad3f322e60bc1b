// The unwinder's hot path, inlined into the code that writes events.
#pragma once

#include "runtime/modules.h"
#include "runtime/unwinder.h"

struct frame_position {
    const uintptr_t *return_slot;
    const uintptr_t *frame_register; // Most frames never need its value.
};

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

ALWAYS_INLINE bool unwinder_checks_hold(const struct unwinder *unwinder,
                                        const struct stack_check *check) {
    uintptr_t difference = 0;
    for (; check >= unwinder->checks + UNWINDER_FIRST_CHECK; check -= 4)
        difference |= (*check[0].slot ^ check[0].value) | (*check[-1].slot ^ check[-1].value) |
                      (*check[-2].slot ^ check[-2].value) | (*check[-3].slot ^ check[-3].value);
    return difference == 0;
}

// The walk has reached a frame that it cannot step out of.
ALWAYS_INLINE struct stack_change unwinder_end_walk(struct unwinder *unwinder, struct caller caller,
                                                    struct walked_frame *last) {
    if (last->rule.kind == RULE_UNKNOWN && last->return_addr)
        *++last = (struct walked_frame){.return_addr = WIRE_FRAME_CUT};
    else if (last->rule.kind != RULE_OUTERMOST)
        return unwinder_walk_slowly(unwinder, caller);
    return (struct stack_change){0, (uint16_t)(last + 1 - unwinder->walked), true,
                                 &unwinder->checks[UNWINDER_FIRST_CHECK - 1]};
}

// Changes nothing that later walks depend on until the change is accepted.
ALWAYS_INLINE struct stack_change unwinder_walk(struct unwinder *unwinder, struct caller caller) {
    if (UNLIKELY(!address_range_holds(unwinder->bounds.known, (uintptr_t)caller.return_slot) ||
                 unwinder->modules_epoch != modules_epoch()))
        return unwinder_walk_slowly(unwinder, caller);

    unwinder->first_frame_register = caller.frame_register;
    const uintptr_t *slot = caller.return_slot, *frame_register = &unwinder->first_frame_register;
    struct stack_check *check = unwinder->last_check;
    bool uses_frame_register = false;
    for (struct walked_frame *frame = unwinder->walked;
         LIKELY(frame < unwinder->walked + WIRE_MAX_FRAMES); frame++) {
        uintptr_t return_addr = *slot;
        while (check->slot < slot)
            check--;
        if (check->slot == slot && check->value == return_addr) {
            struct known_frame known = *unwinder_known(unwinder, check);
            if (!known.frame_register || known.frame_register == *frame_register) {
                if (LIKELY(unwinder_checks_hold(unwinder, check - 1)))
                    return (struct stack_change){
                        (uint16_t)known.depth, (uint16_t)(frame - unwinder->walked),
                        uses_frame_register || known.frame_register, check};
                check = unwinder_last_sound_check(unwinder);
            }
        }

        const struct recent_rule *recent =
            &unwinder->recent_rules[return_addr % UNWINDER_RECENT_RULES];
        struct rule rule = LIKELY(recent->return_addr == return_addr && return_addr)
                               ? recent->rule
                               : unwinder_fetch_rule(unwinder, return_addr);
        *frame = (struct walked_frame){slot, return_addr, frame_register, rule};
        const char *cfa = (const char *)(slot + 1) + rule.offset_bytes;
        if (LIKELY(rule.kind == RULE_FROM_STACK && (uintptr_t)cfa <= unwinder->bounds.known.high)) {
            const uintptr_t *saved = (const uintptr_t *)(cfa - rule.saved_frame_bytes);
            frame_register = rule.saved_frame_bytes ? saved : frame_register;
            slot = (const uintptr_t *)cfa - 1;
            continue;
        }
        struct frame_position at = {slot, frame_register};
        if (!unwinder_step(&at, rule, unwinder->bounds.known.high))
            return unwinder_end_walk(unwinder, caller, frame);
        slot = at.return_slot;
        frame_register = at.frame_register;
        uses_frame_register = true;
    }
    return unwinder_walk_slowly(unwinder, caller);
}

// Copies the new frames to `out`, outermost first, and accepts the change. Returns their end.
ALWAYS_INLINE uint64_t *unwinder_accept_into(struct unwinder *unwinder, struct stack_change change,
                                             uint64_t *out) {
    const struct walked_frame *frame = unwinder->walked + change.count;
    if (UNLIKELY(change.uses_frame_register || !change.kept_check)) {
        while (frame-- > unwinder->walked)
            *out++ = frame->return_addr;
        unwinder_accept_any(unwinder, change);
        return out;
    }
    struct stack_check *check = change.kept_check;
    struct known_frame *known = unwinder_known(unwinder, check);
    for (size_t depth = change.keep; frame-- > unwinder->walked;) {
        *out++ = frame->return_addr;
        *++check = (struct stack_check){frame->return_slot, frame->return_addr};
        *++known = (struct known_frame){0, ++depth};
    }
    unwinder->last_check = check;
    return out;
}
