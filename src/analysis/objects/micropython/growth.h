// Groups a dump's objects in ways that two dumps can be matched by, whatever their addresses.
#pragma once

#include "analysis/objects/graph/tree.h"
#include "analysis/objects/micropython/dump.h"

enum dump_axis {
    DUMP_BY_CLASS,
    // The variable that the object's shortest path goes through, with the attributes that follow it
    // up to the first item: `sessions._cache`, `app.state.pending`.
    DUMP_BY_HOLDER,
};

struct graph_tree dump_group(const struct dump *dump, const enum dump_axis *axes,
                             size_t axis_count);
