// What memtrace-run leaves for the runtime in a process that has not begun to run.
//
// It gives the executable a new import directory, outside its image, that names memtrace.dll first.
// So the runtime starts before every other library. This lies just below that directory.
#pragma once

#include "wire/windows/win32.h"

#define HANDOVER_MAGIC "memtrace pool 1"
#define HANDOVER_LIBRARY L"memtrace.dll"

struct handover {
    char magic[16];
    HANDLE pool, recorder;        // Valid in that process.
    IMAGE_DATA_DIRECTORY imports; // The executable's own, to put back.
};
