// Sends a request of wire/control.h to a running recording.
#pragma once

#include "base/common.h"

struct control_question {
    uint32_t pid;
    const void *request;
    size_t size_bytes;
    int timeout_seconds;
};

enum control_outcome {
    CONTROL_IS_ANSWERED,
    CONTROL_IS_NOT_RECORDED,
    CONTROL_IS_OTHER_USERS,
    CONTROL_IS_SILENT,
};

// If it is answered, `reply` is a text.
enum control_outcome control_ask(const struct control_question *question, char *reply,
                                 size_t capacity);
