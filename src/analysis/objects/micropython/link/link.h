// Turns a dump's entries into its graph: objects, edges and roots.
#pragma once

#include "analysis/objects/micropython/dump.h"

// Leaves one entry for each object, and every pointer with its target.
void dump_link(struct dump *dump);

// An edge's label tells the field, and whether its key or its value points.
static inline const struct dump_field *dump_field_of_label(const struct dump *dump,
                                                           uint32_t label) {
    return &dump->fields.items[label / 2];
}

static inline bool dump_label_is_of_key(uint32_t label) {
    return label % 2;
}
