#include "runtime/linux/unseen.h"

#include "runtime/write/notices.h"

void unseen_calls(const char *warning) {
    if (!tracer_is_recording() || !tracer.records_malloc)
        return;
    if (warning)
        notice_warning(LACK_ALLOCATOR, warning);
    notice_send(thread_current(), NO_CALLER,
                &(struct notice){.kind = WIRE_GAP, .fields = &(struct wire_gap){0}});
}
