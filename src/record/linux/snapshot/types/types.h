// Gives a snapshot's blocks their types and its edges their members, from the program's DWARF.
#pragma once

#include "record/linux/snapshot/blocks/block_index.h"

// While the process still stands, since it reads lengths and tags there.
void snapshot_add_types(struct snapshot *snapshot, struct block_index *index,
                        const struct root_map *roots);
