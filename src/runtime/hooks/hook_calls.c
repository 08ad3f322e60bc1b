#include "runtime/hooks/hook_calls.h"

SLOW_PATH bool hooks_follow_retry(struct hook_notes *notes, const void *block, size_t size) {
    // Newer C++ libraries do not round up to the alignment, but still ask for at least one byte.
    bool is_awaited = size == notes->padded_size || (size == 1 && notes->asked_size == 0);
    // After a failure the operator calls the new_handler, which may allocate, and tries again.
    if (is_awaited)
        notes->awaits_retry = !block;
    if (!notes->awaits_retry)
        notes->padded_size = 0;
    return is_awaited;
}
