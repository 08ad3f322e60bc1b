// Programs repeat themselves, so the last few stacks predict the next. Confirming a prediction
// takes one load a frame, all at once, where a walk has to wait for each frame's rule in turn.
//
// A route is a whole stack that was walked before: every stack word that the walk depended on, and
// its value. If an event starts at the same slot with the same registers, and all those words are
// the same, a walk would find the same frames. A wrong prediction fails one of these tests, and
// then costs only time. A prediction is made only once the same stack has come three times running
// after the same history, so a program that never repeats itself pays for one lookup.
#pragma once

#include "runtime/unwind/stack_view.h"

enum {
    ROUTE_MOST_CHECKS = 512,
    ROUTES_PREDICTION_BITS = 11,
    ROUTES_DIRECTORY_BITS = 10,
    ROUTES_WORDS = 32768,
};

struct route {
    const uintptr_t *first_slot;
    uintptr_t frame_register; // 0 when no frame depends on it.
    uint64_t hash;
    // For the writer: the number that this stack had the last time, and for how long that holds.
    uint64_t number_key;
    uint16_t number;
    uint16_t check_count; // A multiple of STACK_CHECKS_AT_ONCE.
    uint16_t depth;
    bool is_told_by_hash;
    struct stack_check checks[]; // They end with the frames, outermost first.
};

struct route_prediction {
    uint16_t context; // The bits of the context's hash that did not choose this place.
    uint16_t route;   // 1 + its first word, or 0 for none.
    // A hash of the stack that came here last, if that had to be walked. Its low bit is set if it
    // came twice.
    uint32_t candidate;
};

// A zeroed one is empty, and may be read. To add routes, give it ROUTES_WORDS of `words`.
struct routes {
    struct route_prediction predictions[1 << ROUTES_PREDICTION_BITS];
    uint16_t directory[1 << ROUTES_DIRECTORY_BITS]; // By stack, so that predictions share routes.
    size_t used_words;
    uint64_t *words;
};

// Each stack is shifted out of the history by the third after it.
ALWAYS_INLINE uint32_t routes_history_after(uint32_t history, uint64_t stack_hash) {
    return (history << 11) + (uint32_t)stack_hash;
}

ALWAYS_INLINE uint32_t routes_context(uint32_t history, struct caller caller) {
    uint32_t start = (uint32_t)*caller.return_slot + ((uint32_t)(uintptr_t)caller.return_slot << 9);
    return (history + start) * 0x9e3779b1u;
}

ALWAYS_INLINE struct route_prediction *routes_prediction(struct routes *routes, uint32_t context) {
    return &routes->predictions[context >> (32 - ROUTES_PREDICTION_BITS)];
}

ALWAYS_INLINE struct route *routes_at(struct routes *routes, size_t place) {
    return (void *)&routes->words[place - 1];
}

// A route lies on the thread's own stack. Once its first slot is in use, all of it is safe to read.
ALWAYS_INLINE bool route_holds(const struct route *route, struct caller caller) {
    if (route->first_slot != caller.return_slot ||
        (route->frame_register && route->frame_register != caller.frame_register))
        return false;
    const struct stack_check *check = route->checks, *end = check + route->check_count;
    if (CPU_HAS_GAPS &&
        end[-1].value != frame_identity(frame_address(end[-1].value), caller_gap_bytes(caller)))
        return false;
    uintptr_t difference = 0;
    do
        difference |= stack_checks_difference(check);
    while ((check += STACK_CHECKS_AT_ONCE) < end);
    return frame_address(difference) == 0;
}

// The predicted route, if a walk from here would take it; otherwise NULL.
ALWAYS_INLINE struct route *routes_confirm(struct routes *routes, uint32_t context,
                                           struct caller caller) {
    struct route_prediction *prediction = routes_prediction(routes, context);
    if (prediction->context != (uint16_t)context || !prediction->route)
        return NULL;
    struct route *route = routes_at(routes, prediction->route);
    if (!route_holds(route, caller))
        return NULL;
    prediction->candidate = 0;
    return route;
}

ALWAYS_INLINE struct stack_view route_view(const struct route *route) {
    return (struct stack_view){.frames = route->checks + route->check_count - route->depth,
                               .depth = route->depth,
                               .is_told_by_hash = route->is_told_by_hash,
                               .hash = route->hash};
}

// For a stack that had to be walked: whether it is worth predicting in this context.
ALWAYS_INLINE bool routes_note_walk(struct routes *routes, uint32_t context, uint64_t stack_hash) {
    struct route_prediction *prediction = routes_prediction(routes, context);
    uint32_t last = prediction->candidate, candidate = ((uint32_t)stack_hash ^ context) << 1;
    prediction->candidate = candidate | (last >> 1 == candidate >> 1);
    return last == (candidate | 1);
}

// All that a walk from `caller` depended on.
struct route_source {
    struct caller caller;
    bool needs_frame_register;
    struct stack_view stack;
    const struct stack_check *register_checks;
    size_t register_check_count;
};

// False when there is no room for another route.
bool routes_predict(struct routes *routes, uint32_t context, const struct route_source *source);

void routes_clear(struct routes *routes);
