// Passes a request of control.h to its handler, however it has come.
#pragma once

#include "wire/control.h"

#include <string.h>

// `request` has two NULs. Returns the reply.
static inline const char *control_answer(const struct control_handlers *handlers,
                                         const char *request) {
    if (strcmp(request, CONTROL_MARK) == 0)
        return handlers->mark(handlers->context, request + sizeof CONTROL_MARK);
    if (strcmp(request, CONTROL_SNAPSHOT) == 0)
        return handlers->snapshot(handlers->context);
    if (strcmp(request, CONTROL_PAUSE) == 0 || strcmp(request, CONTROL_RESUME) == 0)
        return handlers->pause(handlers->context, strcmp(request, CONTROL_PAUSE) == 0);
    return "its memtrace is too old for that";
}
