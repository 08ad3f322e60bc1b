#include "runtime/unwinder_walk.h"

#include "runtime/unwinder_full.h"

static const uintptr_t ALWAYS_ZERO = 0;

void unwinder_start(struct unwinder *unwinder, bool is_main_thread) {
    stack_bounds_start(&unwinder->bounds, is_main_thread);
    for (size_t i = 0; i < UNWINDER_FIRST_CHECK; i++)
        unwinder->checks[i] = (struct stack_check){&ALWAYS_ZERO, 0};
    unwinder_forget(unwinder);
}

size_t unwinder_first_failed_check(const struct unwinder *unwinder) {
    size_t check = UNWINDER_FIRST_CHECK;
    while (check < unwinder->last_check &&
           *unwinder->checks[check].slot == unwinder->checks[check].value)
        check++;
    return check;
}

// The highest word that a step by this rule reads first.
static uintptr_t last_word_read(struct caller at, struct rule rule) {
    if (rule_kind_of(rule) == RULE_REALIGNED)
        return at.frame_register;
    uintptr_t base =
        rule_kind_of(rule) == RULE_FROM_FRAME ? at.frame_register : (uintptr_t)(at.return_slot + 1);
    return base + rule_offset_bytes(rule) - sizeof(uintptr_t);
}

// By cached rules, checking memory as it goes. Returns 0 when the rules are not enough.
static size_t walk_by_rules(struct walked_frame *walked, struct caller at,
                            struct address_range readable) {
    size_t count = 0;
    while (count < WIRE_MAX_FRAMES) {
        uintptr_t return_addr = *at.return_slot;
        if (!return_addr)
            return count;
        walked[count++].return_addr = return_addr;
        struct rule rule = unwind_rules_get(return_addr);
        if (rule_kind_of(rule) == RULE_OUTERMOST)
            return count;
        if (rule_kind_of(rule) == RULE_UNKNOWN)
            break;
        if (rule_kind_of(rule) == RULE_NEEDS_STATE ||
            !address_range_grow(&readable, last_word_read(at, rule)) ||
            !unwinder_step(&at, rule, readable.high))
            return 0;
    }
    walked[count].return_addr = WIRE_FRAME_CUT;
    return count + 1;
}

SLOW_PATH struct stack_change unwinder_walk_slowly(struct unwinder *unwinder,
                                                   struct caller caller) {
    unwinder->modules_epoch = modules_epoch();
    unwinder_forget(unwinder);

    // Another stack can be unmapped at any time, so what is known about it lasts for one walk.
    uintptr_t slot_addr = (uintptr_t)caller.return_slot;
    struct address_range readable = {slot_addr, (slot_addr | (CPU_PAGE_BYTES - 1)) + 1};
    if (stack_bounds_reach(&unwinder->bounds, slot_addr))
        readable.high = unwinder->bounds.known.high;

    size_t count = walk_by_rules(unwinder->walked, caller, readable);
    if (count == 0)
        count = unwinder_walk_with_all_registers(unwinder->walked, caller);
    return (struct stack_change){.count = count};
}
