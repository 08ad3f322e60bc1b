// Serial ports, for reading.
#pragma once

#include "base/error.h"

// Closing a serial port can reset the board behind it, so this does not open it.
bool serial_is_named_by(const char *name);
// Whether any port could be set to it.
bool serial_has_rate(uint64_t baud);
// With 8 data bits, no parity, one stop bit and no flow control. A descriptor that does not block,
// or -1.
int serial_open(const char *name, uint64_t baud, struct error *err);
