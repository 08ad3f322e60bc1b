// The recording that the API's calls go to: the rings, or a port's one buffer.
#pragma once

#if defined(MEMTRACE_PORT)
#include "runtime/port/recording.h"
#else
#include "runtime/api/global_live_state.h"
#include "runtime/api/sender.h"
#include "runtime/tracer/requests.h"
#include "runtime/write/events.h"
#endif

#if defined(MEMTRACE_PORT) || defined(_WIN32)
#define RECORDING_ATTACH NULL
#else
#include "runtime/linux/process/attach.h"
#define RECORDING_ATTACH attach_change
#endif
