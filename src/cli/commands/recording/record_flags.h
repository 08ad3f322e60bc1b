// Reads and checks the flags of `memtrace record`.
#pragma once

#include "engine/request/request.h"
#include "record/recorder.h"

// Fills in the plan, which has its output and its collector already.
bool record_flags_read(const struct request *request, struct recorder_request *plan,
                       struct error *err);
