// `memtrace snapshot`, where no recording takes the snapshot.
#pragma once

#include "engine/request/request.h"

#include <sys/types.h>

// Writes a trace of this moment of the process, and says what it holds.
bool moment_trace_write(const struct request *request, pid_t pid, struct error *err);
