// Which call of a stack gets the credit for its blocks: the innermost of the user's own code.
//
// Each call has a distance from the user: own code, then installed packages, then standard
// libraries, and within each of those a thin wrapper of an allocator comes after the rest. The
// credit goes to the innermost of a stack's nearest calls, so a stack with no own code still has
// one. A stack's answer follows from its parent's, and is kept, so deep stacks cost no more.
#pragma once

#include "analysis/names/frame_names.h"

// With `via` set if it is not the innermost. NULL for a stack with no call to show. Valid until the
// next call of any frame_names function.
const struct call *frame_names_own(struct frame_names *names, struct stack_id stack);

// Whether one of `names->calls` is of own code, be it a wrapper or not.
bool frame_names_is_own(struct frame_names *names, const struct call *call);

// A place among a stack's calls. Start with the whole stack and none taken.
struct own_cursor {
    struct stack_id stack;
    uint32_t taken; // Of the calls of that stack's last frame, from the innermost.
};

// First what frame_names_own() gives, then each of its callers that is as near, and then NULL.
const struct call *frame_names_next_own(struct frame_names *names, struct own_cursor *cursor);
