// How `memtrace mark` and its kin reach a running recording: a local socket named after a
// process id.
//
// A request is one packet, "COMMAND\0ARGUMENT\0". The reply is "ok", or what went wrong and perhaps
// a second line with the remedy. Each end deals only with its own user, or with root.
#pragma once

#include "wire/records.h"

#include <stdbool.h>

#define CONTROL_MARK "mark"
#define CONTROL_SNAPSHOT "snapshot"
#define CONTROL_PAUSE "pause"
#define CONTROL_RESUME "resume"
#define CONTROL_DONE "ok"
#define CONTROL_HAS_STOPPED "its recording has stopped"

enum { CONTROL_MAX_BYTES = WIRE_MAX_TEXT + 64 };

// Both return a descriptor, or -1 with errno set. The listening one does not block.
int control_listen(uint32_t pid);
int control_connect(uint32_t pid);

// Each returns the reply.
struct control_handlers {
    void *context;
    const char *(*mark)(void *context, const char *label);
    const char *(*snapshot)(void *context);
    const char *(*pause)(void *context, bool is_paused);
};

// Serves one waiting request, if there is any.
void control_serve(int listening_fd, const struct control_handlers *handlers);
