// Has a process that has not begun to run load the runtime before anything else. It is the
// recorder's half of handover.h, and no part of the runtime.
#pragma once

#include "wire/windows/handover.h"

struct inject_failure {
    const char *cause; // NULL when `error` says it.
    DWORD error;
    const char *hint;
};

// `given` has our own handles, of which the process gets copies. Its `recorder` and `imports` are
// filled in here. After a failure, the process can still run without the runtime.
bool inject_runtime(HANDLE process, struct handover given, struct inject_failure *failure);
