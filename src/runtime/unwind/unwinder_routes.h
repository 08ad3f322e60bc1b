// Programs repeat themselves, so the last few walks predict the next. Confirming a prediction takes
// one load a frame, all at once, where a walk has to wait for each frame's rule in turn.
//
// A route is the new part of an earlier walk: each frame's return address, and its slot's distance
// from the first. It is kept only if all of its frames are found from the stack pointer alone. Such
// a frame's size depends on nothing but its return address, so if each slot holds the same address
// again, a walk would visit the same slots. If the route also ends at a frame of the previous stack
// whose checks hold, the whole stack is known. A wrong prediction fails one of these tests, and
// then costs only time.
//
// A route has no room for gaps, so a CPU that has them always walks.
#pragma once

#include "runtime/unwind/unwinder_walk.h"

ALWAYS_INLINE struct route *route_predicted(struct unwinder *unwinder, struct caller caller) {
    uint32_t hash = (unwinder->history + (uint32_t)*caller.return_slot) * 0x9e3779b1u;
    return &unwinder->tables->routes[hash >> (32 - UNWINDER_ROUTE_BITS)];
}

// Each signature is shifted out of the history by the fourth walk after it.
ALWAYS_INLINE void route_add_to_history(struct unwinder *unwinder, uint32_t signature) {
    unwinder->history = (unwinder->history << 8) + signature;
}

// Where the route meets the previous stack, if a walk from here would take it; otherwise NULL.
ALWAYS_INLINE struct stack_check *route_confirm(struct unwinder *unwinder,
                                                const struct route *route, struct caller caller) {
    struct stack_check *check = unwinder->last_check - route->checks_dropped;
    // With both of its ends on this thread's stack, all of the route is safe to read.
    if (CPU_HAS_GAPS || (uintptr_t)caller.return_slot < unwinder->bounds.known.low ||
        check < unwinder->checks + UNWINDER_FIRST_CHECK ||
        check->slot != caller.return_slot + route->meeting_distance ||
        unwinder_known(unwinder, check)->frame_register ||
        unwinder_known(unwinder, check)->depth + route->count > unwinder->capacity ||
        unwinder->modules_epoch != modules_epoch())
        return NULL;
    uintptr_t difference = 0;
    for (size_t i = 0; i < route->count; i++)
        difference |= caller.return_slot[(uint16_t)route->frames[i]] ^ route->frames[i] >> 16;
    return !difference && unwinder_checks_hold(unwinder, check) ? check : NULL;
}

// Copies the route's frames to `out` and makes them the current stack. Returns their end.
ALWAYS_INLINE uint64_t *route_take(struct unwinder *unwinder, const struct route *route,
                                   struct caller caller, struct stack_check *check, uint64_t *out) {
    struct known_frame *known = unwinder_known(unwinder, check);
    size_t depth = known->depth;
    for (const uint64_t *frame = route->frames, *end = frame + route->count; frame < end; frame++) {
        uint64_t return_addr = *frame >> 16;
        *++check = (struct stack_check){.slot = caller.return_slot + (uint16_t)*frame,
                                        .value = return_addr};
        *++known = (struct known_frame){.frame_register = 0, .depth = ++depth};
        *out++ = return_addr;
    }
    unwinder->last_check = check;
    route_add_to_history(unwinder, route->signature);
    return out;
}

// Before the change is accepted.
ALWAYS_INLINE void route_remember(struct unwinder *unwinder, struct caller caller,
                                  struct stack_change change) {
    // The walk may have given the thread its own tables, so the prediction is looked up again.
    struct route *route = route_predicted(unwinder, caller);
    uint32_t signature = change.count ? (uint32_t)unwinder->walked[change.count - 1].identity : 0;
    route_add_to_history(unwinder, signature);
    if (CPU_HAS_GAPS || !unwinder->uses_tables || change.count > ROUTE_FRAMES ||
        change.uses_frame_register || !change.kept_check)
        return;
    size_t distance = (size_t)(change.kept_check->slot - caller.return_slot);
    size_t dropped = (size_t)(unwinder->last_check - change.kept_check);
    if (distance > UINT16_MAX || dropped > UINT8_MAX)
        return;
    const struct walked_frame *frame = unwinder->walked + change.count;
    for (uint64_t *word = route->frames; frame-- > unwinder->walked;)
        *word++ = frame->identity << 16 | (uint64_t)(frame->return_slot - caller.return_slot);
    route->signature = signature;
    route->meeting_distance = (uint16_t)distance;
    route->count = (uint8_t)change.count;
    route->checks_dropped = (uint8_t)dropped;
}
