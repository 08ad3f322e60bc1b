// One program's connection to the collector, from its first byte to its finished trace.
#pragma once

#include "base/bytes.h"
#include "server/collector/state.h"

// The descriptor is borrowed, and does not block.
void client_serve(struct collector *collector, int fd);
// The same for a device's line, of which these bytes have been read. It takes them over.
void client_serve_device(struct collector *collector, int fd, const char *name, byte_array *start);
// Tells it to try again later, without waiting for it.
void client_turn_away(const struct collector *collector, int fd, const char *reason);

// Counts one more towards --max-clients, unless there are that many.
bool client_count(struct collector *collector);
void client_uncount(struct collector *collector);

#define CLIENT_TOO_MANY "the collector has as many clients as --max-clients allows"
