// Reads the collector's devices, each on a thread. One that is not there is tried again and again,
// since a board is unplugged and a probe's server restarted all day.
#pragma once

#include "server/collector/state.h"

// Each counts among the collector's connections until `stop_fd` is readable.
void devices_start(struct collector *collector, int stop_fd);
