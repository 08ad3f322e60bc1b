#include "analysis/tree/path.h"

struct path_step path_next(struct namer *namer, const struct axes *axes, struct group_key key,
                           struct path_cursor *cursor) {
    struct axis_place place = {.namer = namer, .key = key, .cursor = cursor};
    for (; cursor->axis < axes->count; *cursor = (struct path_cursor){.axis = cursor->axis + 1}) {
        const struct axis *axis = &axes->items[cursor->axis];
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
