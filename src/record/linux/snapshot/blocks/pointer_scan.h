// Goes through roots and blocks once, in order of address, and turns each pointer into an edge.
#pragma once

#include "record/linux/snapshot/blocks/block_index.h"
#include "record/linux/snapshot/roots/root_map.h"

// `space` gains a frame for each variable, function and vtable that the snapshot names.
bool pointer_scan(struct snapshot *snapshot, struct block_index *index, struct root_map *roots,
                  struct address_space *space, const struct hints *hints, struct error *err);
