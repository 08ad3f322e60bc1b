// The unwinder of last resort: it tracks every register and interprets the call frame information
// afresh at each frame. For signal frames and hand-written assembly.
#pragma once

#include "runtime/unwinder.h"

// Fills in the return addresses from `caller` outwards, and returns how many there are.
size_t unwinder_walk_with_all_registers(struct walked_frame *walked, struct caller caller);
