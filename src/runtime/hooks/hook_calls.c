#include "runtime/hooks/hook_calls.h"

SLOW_PATH bool hooks_follow_retry(struct hook_notes *notes, const void *block, size_t size) {
    bool is_awaited = size == notes->padded_size;
    // After a failure the operator calls the new_handler, which may allocate, and tries again.
    if (is_awaited)
        notes->awaits_retry = !block;
    if (!notes->awaits_retry)
        notes->padded_size = 0;
    return is_awaited;
}
