// How `memtrace mark` reaches a running recording: a local socket named after a process id.
//
// A request is one packet, "COMMAND\0ARGUMENT\0". The reply is "ok", or what went wrong. Each end
// deals only with its own user, or with root.
#pragma once

#include "wire/records.h"

#include <stdbool.h>

#define CONTROL_MARK "mark"
#define CONTROL_DONE "ok"

enum { CONTROL_MAX_BYTES = WIRE_MAX_TEXT + 64 };

// Both return a descriptor, or -1 with errno set. The listening one does not block.
int control_listen(uint32_t pid);
int control_connect(uint32_t pid);

// Serves one waiting request, if there is any. `on_mark` returns whether the mark was recorded.
void control_serve(int listening_fd, bool (*on_mark)(void *context, const char *label),
                   void *context);
