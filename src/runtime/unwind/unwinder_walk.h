// The unwinder's hot path, inlined into the code that writes events.
#pragma once

#include "runtime/modules.h"
#include "runtime/unwind/unwinder.h"

ALWAYS_INLINE bool unwinder_checks_hold(const struct unwinder *unwinder,
                                        const struct stack_check *check) {
    uintptr_t difference = 0;
    for (; check >= unwinder->checks + UNWINDER_FIRST_CHECK; check -= 4)
        difference |= (*check[0].slot ^ check[0].value) | (*check[-1].slot ^ check[-1].value) |
                      (*check[-2].slot ^ check[-2].value) | (*check[-3].slot ^ check[-3].value);
    return frame_address(difference) == 0;
}

// Whether the slow walk may find more frames, or may take some back.
ALWAYS_INLINE bool unwinder_is_in_doubt(const struct unwinder *unwinder,
                                        const struct walked_frame *last) {
    if (!RULES_ARE_INFERRED || last->rule.kind == RULE_OUTERMOST)
        return false;
    for (const struct walked_frame *frame = unwinder->walked; frame < last; frame++)
        if (rule_trusts_frame_pointer(frame->rule))
            return true;
    return last->rule.kind == RULE_STACK_SWITCH;
}

// The walk has reached a frame that it cannot step out of.
ALWAYS_INLINE struct stack_change unwinder_end_walk(struct unwinder *unwinder, struct caller caller,
                                                    struct walked_frame *last) {
    if (unwinder_is_in_doubt(unwinder, last))
        return unwinder_walk_slowly(unwinder, caller);
    if (!frame_address(last->identity) && last > unwinder->walked)
        last--; // Windows and some fibers end a stack with a 0.
    else if (last->rule.kind == RULE_UNKNOWN || rule_is_inferred(last->rule))
        *++last = (struct walked_frame){.identity = WIRE_FRAME_CUT};
    else if (last->rule.kind != RULE_OUTERMOST)
        return unwinder_walk_slowly(unwinder, caller);
    return (struct stack_change){.keep = 0,
                                 .count = (uint16_t)(last + 1 - unwinder->walked),
                                 .uses_frame_register = true,
                                 .kept_check = &unwinder->checks[UNWINDER_FIRST_CHECK - 1]};
}

// The checks of the previous stack are sorted by address, and a walk only moves up the stack, so
// the two are compared as in a merge. A frame is shared with the previous stack if it has the same
// slot and identity, and the same frame register where an outer frame depends on that. Stale return
// addresses can survive in an alloca's gap, so a match alone proves nothing: every check beyond it
// must hold too. Where one fails, the checks from there inwards are dropped and the walk goes on.
//
// It changes nothing that later walks depend on until the change is accepted.
ALWAYS_INLINE struct stack_change unwinder_walk(struct unwinder *unwinder, struct caller caller) {
    if (UNLIKELY(!address_range_holds(unwinder->bounds.known, (uintptr_t)caller.return_slot) ||
                 unwinder->modules_epoch != modules_epoch()))
        return unwinder_walk_slowly(unwinder, caller);

    unwinder->first_frame_register = caller.frame_register;
    const uintptr_t *slot = caller.return_slot, *frame_register = &unwinder->first_frame_register;
    struct stack_check *check = unwinder->last_check;
    size_t gap_bytes = caller_gap_bytes(caller);
    bool uses_frame_register = false;
    struct walked_frame *end = unwinder->walked + unwinder->capacity;
    for (struct walked_frame *frame = unwinder->walked; LIKELY(frame < end); frame++) {
        uintptr_t return_addr = frame_address(*slot);
        uintptr_t identity = frame_identity(return_addr, gap_bytes);
        while (check->slot < slot)
            check--;
        if (check->slot == slot && check->value == identity) {
            struct known_frame known = *unwinder_known(unwinder, check);
            if (!known.frame_register || known.frame_register == *frame_register) {
                // A stack can also outgrow the arrays a few frames at a time.
                if (UNLIKELY(known.depth > (size_t)(end - frame)))
                    break;
                if (LIKELY(unwinder_checks_hold(unwinder, check - 1)))
                    return (struct stack_change){.keep = (uint16_t)known.depth,
                                                 .count = (uint16_t)(frame - unwinder->walked),
                                                 .uses_frame_register =
                                                     uses_frame_register || known.frame_register,
                                                 .kept_check = check};
                check = unwinder_last_sound_check(unwinder);
            }
        }

        const struct recent_rule *recent = unwinder_recent_rule(unwinder, return_addr);
        struct rule rule = LIKELY(recent->return_addr == return_addr && return_addr)
                               ? recent->rule
                               : unwinder_fetch_rule(unwinder, return_addr);
        *frame = (struct walked_frame){.return_slot = slot,
                                       .identity = identity,
                                       .frame_register = frame_register,
                                       .rule = rule};
        const char *top = (const char *)(slot + 1) + gap_bytes + rule.offset_bytes;
        if (LIKELY(rule.kind == RULE_FROM_STACK &&
                   (uintptr_t)top + rule_reach_bytes(rule) <= unwinder->bounds.known.high)) {
            slot = (const uintptr_t *)top - 1;
            const uintptr_t *saved =
                (const uintptr_t *)((const char *)slot - rule.saved_frame_bytes);
            frame_register = rule.saved_frame_bytes ? saved : frame_register;
            gap_bytes = RULE_GAP_BYTES(rule);
            continue;
        }
        struct frame_position at = {
            .return_slot = slot, .frame_register = frame_register, .gap_bytes = gap_bytes};
        if (!unwinder_step(&at, rule, unwinder->bounds.known.high))
            return unwinder_end_walk(unwinder, caller, frame);
        slot = at.return_slot;
        frame_register = at.frame_register;
        gap_bytes = RULE_GAP_BYTES(rule);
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
            *out++ = frame_address(frame->identity);
        unwinder_accept_any(unwinder, change);
        return out;
    }
    struct stack_check *check = change.kept_check;
    struct known_frame *known = unwinder_known(unwinder, check);
    for (size_t depth = change.keep; frame-- > unwinder->walked;) {
        *out++ = frame_address(frame->identity);
        *++check = (struct stack_check){.slot = frame->return_slot, .value = frame->identity};
        *++known = (struct known_frame){.frame_register = 0, .depth = ++depth};
    }
    unwinder->last_check = check;
    return out;
}
