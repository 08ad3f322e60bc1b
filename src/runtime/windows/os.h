// What only Windows' part of the runtime asks of the system, on the terms of runtime/os.h.
#pragma once

#include "runtime/os.h"
#include "wire/windows/win32.h"

// The process that reads the rings, if that is another.
void os_set_recorder(HANDLE process);
