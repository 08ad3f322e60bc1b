// Takes blocks out of a snapshot, and keeps what it says of the others: a block that was reachable
// stays so, and one that was leaked stays leaked.
#pragma once

#include "trace/model/snapshot.h"

// Keeps the blocks of these births, which are in order. Where a reachable block that goes held one
// that stays, a global holds that one instead, with `stand_in` as its frame.
void snapshot_keep_blocks(struct snapshot *snapshot, const u64_array *births,
                          struct frame_id stand_in);
