#include "analysis/tree/path.h"

static inline struct path_step next_step(struct namer *namer, const struct axes *axes,
                                         struct group_key key, struct path_cursor *cursor,
                                         bool stops_before_stack) {
    struct axis_place place = {.namer = namer, .key = key, .cursor = cursor};
    for (; cursor->axis < axes->count; *cursor = (struct path_cursor){.axis = cursor->axis + 1}) {
        const struct axis *axis = &axes->items[cursor->axis];
        if (stops_before_stack && axis_follows_stack(axis) && !id_is_set(cursor->stack))
            break;
        const struct axis_definition *definition = &AXIS_TABLE[axis->kind];
        if (!definition->has_many_steps) {
            if (cursor->taken)
                continue;
            cursor->taken = 1;
        }
        place.scope_kind = axis->scope_kind;
        struct path_step step = definition->step(&place);
        if (step.label)
            return step;
    }
    return PATH_END;
}

struct path_step path_next(struct namer *namer, const struct axes *axes, struct group_key key,
                           struct path_cursor *cursor) {
    return next_step(namer, axes, key, cursor, false);
}

struct path_step path_next_before_stack(struct namer *namer, const struct axes *axes,
                                        struct group_key key, struct path_cursor *cursor) {
    return next_step(namer, axes, key, cursor, true);
}
