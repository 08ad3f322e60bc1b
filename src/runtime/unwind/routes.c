#include "runtime/unwind/routes.h"

#include <string.h>

static size_t route_words(size_t check_count) {
    return (sizeof(struct route) + check_count * sizeof(struct stack_check)) / sizeof(uint64_t);
}

static size_t round_up(size_t count, size_t step) {
    return (count + step - 1) / step * step;
}

static void fill(struct route *route, const struct route_source *source, size_t check_count) {
    struct stack_view stack = source->stack;
    *route = (struct route){.first_slot = source->caller.return_slot,
                            .frame_register =
                                source->needs_frame_register ? source->caller.frame_register : 0,
                            .hash = stack.hash,
                            .check_count = (uint16_t)check_count,
                            .depth = (uint16_t)stack.depth,
                            .is_told_by_hash = stack.is_told_by_hash};
    struct stack_check *check = route->checks;
    for (size_t i = 0; i < source->register_check_count; i++)
        *check++ = source->register_checks[i];
    // A check that is made twice does no harm, so one pads the list.
    while (check < route->checks + check_count - stack.depth)
        *check++ = stack.frames[0];
    for (size_t i = 0; i < stack.depth; i++)
        *check++ = stack.frames[i];
}

bool routes_predict(struct routes *routes, uint32_t context, const struct route_source *source) {
    size_t check_count =
        round_up(source->stack.depth + source->register_check_count, STACK_CHECKS_AT_ONCE);
    if (check_count > ROUTE_MOST_CHECKS)
        return true;
    uint64_t key = stack_hash_push(source->stack.hash, (uintptr_t)source->caller.return_slot);
    uint16_t *place = &routes->directory[key >> (64 - ROUTES_DIRECTORY_BITS)];
    if (!*place || !route_holds(routes_at(routes, *place), source->caller)) {
        size_t first_word = routes->used_words;
        if (first_word + route_words(check_count) > ROUTES_WORDS)
            return false;
        routes->used_words += route_words(check_count);
        fill(routes_at(routes, first_word + 1), source, check_count);
        *place = (uint16_t)(first_word + 1);
    }
    *routes_prediction(routes, context) =
        (struct route_prediction){.context = (uint16_t)context, .route = *place};
    return true;
}

void routes_clear(struct routes *routes) {
    if (!routes->used_words)
        return;
    memset(routes->predictions, 0, sizeof routes->predictions);
    memset(routes->directory, 0, sizeof routes->directory);
    routes->used_words = 0;
}
