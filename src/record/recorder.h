// Records a run, from launch or attach to finished traces. Whatever goes wrong on our side, the
// program runs to its own end.
//
// It takes over the process. On Linux it blocks signals, and after a launch it reaps children and
// closes all that it inherited but stderr.
#pragma once

#include "record/request.h"

// Fails if this system cannot do what is asked. Call it first.
bool recorder_check(const struct recorder_request *request, struct error *err);

void recorder_launch(const struct recorder_request *request, struct recorder_result *result);
void recorder_attach(const struct recorder_request *request, struct recorder_result *result);
// Writes a trace of this moment of the request's process. It takes over nothing.
bool recorder_snapshot(const struct recorder_request *request, struct recorder_result *result,
                       struct error *err);
