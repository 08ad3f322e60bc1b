// Goes from chunk to chunk through glibc's arenas, and finds the chunks that are mapped alone.
#pragma once

#include "record/linux/snapshot/walk/walk_state.h"

// Adds to the walk's chunks all that are marked as in use, in no order.
bool chunks_find(struct walk *walk);
