// The recording that the API's calls go to.
#pragma once

#include "runtime/api/global_live_state.h"
#include "runtime/api/sender.h"
#include "runtime/tracer/requests.h"
#include "runtime/write/events.h"

#ifdef _WIN32
#define RECORDING_ATTACH NULL
#else
#include "runtime/linux/process/attach.h"
#define RECORDING_ATTACH attach_change
#endif
