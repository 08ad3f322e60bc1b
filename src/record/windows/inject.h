// Has a process that has not begun to run load the runtime before anything else.
#pragma once

#include "wire/windows/win32.h"

// `pool` is the shared memory's mapping. It ends memtrace-run when it cannot.
void inject_runtime(HANDLE process, const char *program, HANDLE pool);
