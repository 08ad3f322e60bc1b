// Accepts programs' connections, and gives each a thread that turns its stream into a trace.
#pragma once

#include "server/collector/state.h"

// Until `stop_fd` is readable. It then finishes every trace.
void collector_run(struct collector *collector, int stop_fd);
