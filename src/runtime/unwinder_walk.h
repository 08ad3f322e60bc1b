// The unwinder's hot path, inlined into the code that writes events.
#pragma once

#include "runtime/modules.h"
#include "runtime/unwinder.h"

// For all that unwinder_walk() does not handle: other stacks, signal frames, very deep stacks.
struct stack_change unwinder_walk_slowly(struct unwinder *unwinder, struct caller caller);
size_t unwinder_first_failed_check(const struct unwinder *unwinder);

ALWAYS_INLINE bool unwinder_checks_hold(const struct stack_check *checks, size_t last) {
    uintptr_t difference = 0;
    for (const struct stack_check *check = checks + last; check >= checks + UNWINDER_FIRST_CHECK;
         check -= 4)
        difference |= (*check[0].slot ^ check[0].value) | (*check[-1].slot ^ check[-1].value) |
                      (*check[-2].slot ^ check[-2].value) | (*check[-3].slot ^ check[-3].value);
    return difference == 0;
}

// Moves `at` to the caller's frame, reading nothing at or above `stack_top`.
ALWAYS_INLINE bool unwinder_step(struct caller *at, struct rule rule, uintptr_t stack_top) {
    uintptr_t stack_pointer = (uintptr_t)(at->return_slot + 1);
    uintptr_t cfa, saved_frame_addr;
    if (LIKELY(rule_kind_of(rule) <= RULE_FROM_FRAME)) {
        cfa = (rule_kind_of(rule) == RULE_FROM_FRAME ? at->frame_register : stack_pointer) +
              rule_offset_bytes(rule);
        saved_frame_addr = cfa - rule_saved_frame_bytes(rule);
    } else if (rule_kind_of(rule) == RULE_REALIGNED) {
        saved_frame_addr = at->frame_register;
        if (saved_frame_addr < stack_pointer + rule_offset_bytes(rule) ||
            saved_frame_addr > stack_top - sizeof(uintptr_t))
            return false;
        cfa = *(const uintptr_t *)(saved_frame_addr - rule_offset_bytes(rule));
    } else {
        return false;
    }
    if (UNLIKELY(cfa <= stack_pointer || cfa > stack_top || saved_frame_addr < stack_pointer))
        return false;
    // Choosing between addresses compiles to no branch; whether a frame saves it is unpredictable.
    const uintptr_t *source =
        saved_frame_addr == cfa ? &at->frame_register : (const uintptr_t *)saved_frame_addr;
    at->frame_register = *source;
    at->return_slot = (const uintptr_t *)cfa - 1;
    return true;
}

// Changes nothing that later walks depend on until unwinder_accept().
ALWAYS_INLINE struct stack_change unwinder_walk(struct unwinder *unwinder, struct caller caller) {
    if (UNLIKELY(!address_range_holds(unwinder->bounds.known, (uintptr_t)caller.return_slot) ||
                 unwinder->modules_epoch != modules_epoch()))
        return unwinder_walk_slowly(unwinder, caller);

    const struct stack_check *checks = unwinder->checks;
    size_t check = unwinder->last_check;
    struct caller at = caller;
    for (size_t count = 0; LIKELY(count < WIRE_MAX_FRAMES); count++) {
        uintptr_t return_addr = *at.return_slot;
        while (check >= UNWINDER_FIRST_CHECK && checks[check].slot < at.return_slot)
            check--;
        if (checks[check].slot == at.return_slot && checks[check].value == return_addr) {
            const struct known_frame *known = &unwinder->known[check];
            if (!known->frame_register || known->frame_register == at.frame_register) {
                if (LIKELY(unwinder_checks_hold(checks, check - 1)))
                    return (struct stack_change){known->depth, count, check, true};
                check = unwinder_first_failed_check(unwinder) - 1;
            }
        }

        struct rule rule = unwind_rules_get(return_addr);
        unwinder->walked[count] =
            (struct walked_frame){at.return_slot, return_addr, at.frame_register, rule};
        if (UNLIKELY(!unwinder_step(&at, rule, unwinder->bounds.known.high))) {
            if (rule_kind_of(rule) == RULE_UNKNOWN && return_addr)
                unwinder->walked[++count] = (struct walked_frame){NULL, WIRE_FRAME_CUT, 0, rule};
            else if (rule_kind_of(rule) != RULE_OUTERMOST)
                break;
            return (struct stack_change){0, count + 1, UNWINDER_FIRST_CHECK - 1, true};
        }
    }
    return unwinder_walk_slowly(unwinder, caller);
}

// Makes the walked stack the one that the next walk is compared with.
ALWAYS_INLINE void unwinder_accept(struct unwinder *unwinder, struct stack_change change) {
    if (UNLIKELY(!change.is_reusable)) {
        unwinder_forget(unwinder);
        return;
    }
    struct stack_check *checks = unwinder->checks;
    size_t check = change.kept_check;
    size_t depth = change.keep;
    bool needs_frame_register = unwinder->known[check].frame_register != 0;
    for (size_t i = change.count; i-- > 0;) {
        const struct walked_frame *frame = &unwinder->walked[i];
        depth++;
        if (UNLIKELY(!frame->return_slot))
            continue;
        enum rule_kind kind = rule_kind_of(frame->rule);
        if (needs_frame_register && rule_saved_frame_bytes(frame->rule)) {
            // The last check is the caller's return address, one word below this frame's CFA.
            const uintptr_t *saved =
                checks[check].slot + 1 - rule_saved_frame_bytes(frame->rule) / sizeof *saved;
            checks[++check] = (struct stack_check){saved, *saved};
            needs_frame_register = false;
        } else if (UNLIKELY(kind == RULE_REALIGNED)) {
            const uintptr_t *saved = (const uintptr_t *)frame->frame_register;
            const uintptr_t *cfa = saved - rule_offset_bytes(frame->rule) / sizeof *saved;
            checks[++check] = (struct stack_check){saved, *saved};
            checks[++check] = (struct stack_check){cfa, *cfa};
        }
        needs_frame_register |= kind == RULE_FROM_FRAME || kind == RULE_REALIGNED;
        checks[++check] = (struct stack_check){frame->return_slot, frame->return_addr};
        unwinder->known[check] =
            (struct known_frame){needs_frame_register ? frame->frame_register : 0, depth};
    }
    unwinder->last_check = check;
}
