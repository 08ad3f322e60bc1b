#include "runtime/hooks/hook_calls.h"

SLOW_PATH bool hooks_follow_retry(struct hook_notes *notes, const void *block, size_t size) {
    // Newer C++ libraries do not round up to the alignment, but still ask for at least one byte.
    size_t unrounded_size = notes->asked_size ? notes->asked_size : 1;
    bool is_awaited = size == notes->padded_size || size == unrounded_size;
    // After a failure the operator calls the new_handler, which may allocate, and tries again.
    if (is_awaited)
        notes->awaits_retry = !block;
    if (!notes->awaits_retry)
        notes->padded_size = 0;
    return is_awaited;
}
