// The unwinder of last resort: it tracks every register and reads the unwind information afresh at
// each frame. For signal and exception frames, and hand-written assembly. Each system has its own.
#pragma once

#include "runtime/unwind/stack_frame.h"

// Fills in the return addresses from `caller` outwards, and returns how many there are. Past
// `capacity` it adds WIRE_FRAME_CUT.
size_t unwinder_walk_with_all_registers(struct walked_frame *walked, size_t capacity,
                                        struct caller caller);
