// Finds glibc's arenas, which no exported symbol leads to.
#pragma once

#include "record/linux/snapshot/walk/walk_state.h"

// Lists them in the walk. It lists none if libc has no main arena that has been set up.
bool arenas_find(struct walk *walk);
