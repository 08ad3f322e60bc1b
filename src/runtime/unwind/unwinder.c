#include "runtime/unwind/unwinder.h"

#include "runtime/modules.h"
#include "runtime/tracer/tracer.h"
#include "runtime/unwind/inferred_rules.h"
#include "runtime/unwind/unwinder_full.h"

#include <string.h>

// A thread's tables take 96 KiB.
enum { RULES_OF_A_BUSY_THREAD = 1024, MAX_THREADS_WITH_TABLES = 96 };

enum { GROWTH_FACTOR = 8 };

// The word at the top of the stack hardly ever changes, and when it does this is called again.
static void start_afresh(struct unwinder *unwinder) {
    const uintptr_t *top = (const uintptr_t *)unwinder->bounds.known.high;
    for (size_t i = 0; i < UNWINDER_FIRST_CHECK; i++)
        unwinder->checks[i] = (struct stack_check){.slot = top, .value = *top};
    unwinder_forget(unwinder);
}

void unwinder_init(struct unwinder *unwinder) {
    static struct unwinder_tables empty_tables;
    unwinder->tables = &empty_tables;
    unwinder->capacity = UNWINDER_FIRST_CAPACITY;
    unwinder->walked = unwinder->first_walked;
    unwinder->checks = unwinder->first_checks;
    unwinder->known = unwinder->first_known;
}

static size_t arrays_bytes(size_t capacity) {
    return (capacity + 1) * sizeof(struct walked_frame) +
           UNWINDER_CHECKS_FOR(capacity) *
               (sizeof(struct stack_check) + sizeof(struct known_frame));
}

// Drops the previous stack. False at the limit, or when there is no memory.
static bool grow(struct unwinder *unwinder) {
    size_t capacity = unwinder->capacity * GROWTH_FACTOR;
    struct walked_frame *walked =
        capacity <= WIRE_MAX_FRAMES ? system_map(arrays_bytes(capacity)) : NULL;
    if (!walked)
        return false;
    // A handler that jumped out of here would leave it half changed. The old arrays stay mapped,
    // since a sandbox need not allow munmap(). Nor need it allow blocking signals.
    bool blocks_signals = !atomic_load(&tracer.is_sandboxed);
    uint64_t mask = blocks_signals ? os_block_signals() : 0;
    unwinder->capacity = capacity;
    unwinder->walked = walked;
    unwinder->checks = (struct stack_check *)(walked + capacity + 1);
    unwinder->known = (struct known_frame *)(unwinder->checks + UNWINDER_CHECKS_FOR(capacity));
    start_afresh(unwinder);
    if (blocks_signals)
        os_restore_signals(mask);
    return true;
}

void unwinder_start(struct unwinder *unwinder, bool is_main_thread) {
    stack_bounds_start(&unwinder->bounds, is_main_thread);
    start_afresh(unwinder);
}

void unwinder_reset(struct unwinder *unwinder) {
    unwinder_forget(unwinder);
    if (unwinder->uses_tables)
        memset(unwinder->tables, 0, sizeof *unwinder->tables);
}

static bool check_holds(const struct stack_check *check) {
    return frame_address(*check->slot ^ check->value) == 0;
}

struct stack_check *unwinder_last_sound_check(struct unwinder *unwinder) {
    struct stack_check *check = unwinder->checks;
    if (!check_holds(check))
        start_afresh(unwinder);
    while (check < unwinder->last_check && check_holds(check + 1))
        check++;
    return check;
}

static void get_tables(struct unwinder *unwinder) {
    static _Atomic uint32_t busy_threads;
    struct unwinder_tables *tables = atomic_fetch_add(&busy_threads, 1) < MAX_THREADS_WITH_TABLES
                                         ? system_map(sizeof *tables)
                                         : NULL;
    if (!tables)
        return;
    unwinder->tables = tables;
    atomic_signal_fence(memory_order_seq_cst);
    unwinder->uses_tables = true;
}

struct rule unwinder_fetch_rule(struct unwinder *unwinder, uintptr_t return_addr) {
    struct rule rule = unwind_rules_get(return_addr);
    if (!unwinder->uses_tables) {
        if (++unwinder->rules_fetched == RULES_OF_A_BUSY_THREAD)
            get_tables(unwinder);
        return rule;
    }
    *unwinder_recent_rule(unwinder, return_addr) =
        (struct recent_rule){.return_addr = return_addr, .rule = rule};
    return rule;
}

bool unwinder_step(struct frame_position *at, struct rule rule, uintptr_t stack_top) {
#if RULES_ARE_INFERRED
    if (rule_is_inferred(rule))
        return inferred_step(at, rule, stack_top);
#endif
    uintptr_t stack_pointer = position_stack_pointer(*at), frame_register = *at->frame_register;
    uintptr_t top, saved_frame_addr;
    if (rule.kind == RULE_FROM_STACK || rule.kind == RULE_FROM_FRAME) {
        top = (rule.kind == RULE_FROM_FRAME ? frame_register : stack_pointer) + rule.offset_bytes;
        saved_frame_addr = top - sizeof top - (uintptr_t)rule.saved_frame_bytes;
    } else if (rule.kind == RULE_REALIGNED) {
        saved_frame_addr = frame_register;
        if (saved_frame_addr < stack_pointer + rule.offset_bytes ||
            saved_frame_addr > stack_top - sizeof(uintptr_t))
            return false;
        top = *(const uintptr_t *)(saved_frame_addr - rule.offset_bytes);
    } else {
        return false;
    }
    if (top <= stack_pointer || top > stack_top - rule_reach_bytes(rule) ||
        saved_frame_addr < stack_pointer)
        return false;
    if (rule.saved_frame_bytes || rule.kind == RULE_REALIGNED)
        at->frame_register = (const uintptr_t *)saved_frame_addr;
    at->return_slot = (const uintptr_t *)top - 1;
    at->gap_bytes = RULE_GAP_BYTES(rule);
    return true;
}

void unwinder_accept_any(struct unwinder *unwinder, struct stack_change change) {
    struct stack_check *check = change.kept_check;
    if (!check) {
        unwinder_forget(unwinder);
        return;
    }
    size_t depth = change.keep;
    bool needs_frame_register = unwinder_known(unwinder, check)->frame_register != 0;
    for (size_t i = change.count; i-- > 0;) {
        const struct walked_frame *frame = &unwinder->walked[i];
        struct rule rule = frame->rule;
        depth++;
        if (!frame->return_slot)
            continue;
        if (needs_frame_register && rule.saved_frame_bytes) {
            // The last check is of this frame's own return slot.
            const uintptr_t *saved = check->slot - rule.saved_frame_bytes / (int)sizeof *saved;
            *++check = (struct stack_check){.slot = saved, .value = *saved};
            needs_frame_register = false;
        } else if (rule.kind == RULE_REALIGNED) {
            const uintptr_t *saved = (const uintptr_t *)*frame->frame_register;
            const uintptr_t *cfa = saved - rule.offset_bytes / sizeof *saved;
            *++check = (struct stack_check){.slot = saved, .value = *saved};
            *++check = (struct stack_check){.slot = cfa, .value = *cfa};
        }
        needs_frame_register |= rule_needs_frame_register(rule);
        *++check = (struct stack_check){.slot = frame->return_slot, .value = frame->identity};
        *unwinder_known(unwinder, check) = (struct known_frame){
            .frame_register = needs_frame_register ? *frame->frame_register : 0, .depth = depth};
    }
    unwinder->last_check = check;
}

// The highest word that a step by this rule reads first.
static uintptr_t last_word_read(struct frame_position at, struct rule rule) {
    if (rule.kind == RULE_REALIGNED)
        return *at.frame_register;
    uintptr_t base = rule.kind == RULE_FROM_FRAME ? *at.frame_register : position_stack_pointer(at);
    return base + rule.offset_bytes + rule_reach_bytes(rule) - sizeof(uintptr_t);
}

static size_t end_in_cut(struct walked_frame *walked, size_t count) {
    walked[count].identity = WIRE_FRAME_CUT;
    return count + 1;
}

// By cached rules, checking memory as it goes. Returns 0 when the rules are not enough.
static size_t walk_by_rules(struct walked_frame *walked, size_t capacity, struct frame_position at,
                            struct address_range readable) {
    size_t count = 0, sure_count = 0;
    while (count < capacity) {
        uintptr_t return_addr = frame_address(*at.return_slot);
        if (!return_addr)
            return sure_count ? end_in_cut(walked, sure_count) : count;
        walked[count++] =
            (struct walked_frame){.return_slot = at.return_slot, .identity = return_addr};
        struct rule rule = unwind_rules_get(return_addr);
        if (rule.kind == RULE_OUTERMOST)
            return count;
        if (rule.kind == RULE_UNKNOWN)
            return end_in_cut(walked, sure_count ? sure_count : count);
#if RULES_ARE_INFERRED
        if (rule_is_inferred(rule)) {
            if (!sure_count && rule_trusts_frame_pointer(rule))
                sure_count = count;
            if (!inferred_step_anywhere(&at, rule, &readable))
                return end_in_cut(walked, sure_count ? sure_count : count);
            continue;
        }
#endif
        if (rule.kind == RULE_NEEDS_STATE ||
            !address_range_grow(&readable, last_word_read(at, rule)) ||
            !unwinder_step(&at, rule, readable.high))
            return 0;
    }
    return end_in_cut(walked, count);
}

SLOW_PATH struct stack_change unwinder_walk_slowly(struct unwinder *unwinder,
                                                   struct caller caller) {
    uint32_t epoch = modules_epoch();
    if (unwinder->modules_epoch != epoch)
        unwinder_reset(unwinder);
    unwinder->modules_epoch = epoch;
    unwinder_forget(unwinder);

    // Another stack can be unmapped at any time, so what is known about it lasts for one walk.
    uintptr_t slot_addr = (uintptr_t)caller.return_slot;
    struct address_range readable = {.low = slot_addr,
                                     .high = (slot_addr | (CPU_PAGE_BYTES - 1)) + 1};
    if (stack_bounds_reach(&unwinder->bounds, slot_addr))
        readable.high = unwinder->bounds.known.high;

    struct frame_position start = {.return_slot = caller.return_slot,
                                   .frame_register = &caller.frame_register,
                                   .gap_bytes = caller_gap_bytes(caller)};
    size_t count;
    do {
        count = walk_by_rules(unwinder->walked, unwinder->capacity, start, readable);
        if (count == 0) {
            count = unwinder_walk_with_all_registers(unwinder->walked, unwinder->capacity, caller);
            // That walk may cross stacks, and tells no frame's place.
            for (size_t i = 0; i < count; i++)
                unwinder->walked[i].return_slot = NULL;
        }
    } while (count > unwinder->capacity && grow(unwinder));
    return (struct stack_change){.count = (uint16_t)count};
}
