#include "runtime/linux/unseen.h"

#include "runtime/notices.h"

void unseen_calls(const char *warning) {
    if (!session_is_recording() || !session.records_malloc)
        return;
    if (warning)
        notice_send(thread_current(), &(struct notice){WIRE_WARNING, RECORD_REQUIRED,
                                                       .texts = {text_of(warning, WIRE_MAX_TEXT)}});
    notice_send(thread_current(), &(struct notice){WIRE_GAP, .field_count = 3});
}
