// A live line from a device: a serial port, or a debug probe's TCP port such as RTT's. Nothing is
// ever written to one.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { DEVICE_DEFAULT_BAUD = 115200 };

// Whether the name is tcp://HOST:PORT, or that of a serial port.
bool device_is_named_by(const char *name);

// What no later try would change.
bool device_check(const char *name, uint64_t baud, struct error *err);
// A descriptor that does not block, or -1.
int device_open(const char *name, uint64_t baud, struct error *err);

enum device_state { DEVICE_GOES_ON, DEVICE_HAS_ENDED, DEVICE_IS_STOPPED };

// Waits a little for bytes, and adds them. It is stopped once `stop_fd`, which may be -1, is
// readable.
enum device_state device_read(int fd, int stop_fd, byte_array *bytes);
// Reads until the bytes hold a whole packet. Of a long log before that, only the end is kept.
enum device_state device_await_packet(int fd, int stop_fd, byte_array *bytes);
