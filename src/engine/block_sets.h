// The blocks that a tree's query counts, as --among and --during name them. With these, a list, a
// timeline or a source listing is about the very blocks of a tree's row.
#pragma once

#include "engine/view.h"

// Those of the view's blocks that `allocations` counts, before --temporary and the like.
bool block_sets_select_made(const struct view *view, struct selection *made, struct error *err);

// Leaves only the set of --among in the view's selection, if the request has that option.
bool block_sets_narrow(struct view *view, struct error *err);
