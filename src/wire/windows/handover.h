// What a recorder leaves for the runtime in a process that has not begun to run.
//
// It gives the executable a new import directory, outside its image, that names memtrace.dll first.
// So the runtime starts before every other library. This lies just below that directory.
#pragma once

#include "wire/windows/win32.h"

#include <stdatomic.h>

#define HANDOVER_MAGIC "memtrace pool 2"
#define HANDOVER_LIBRARY L"memtrace.dll"

// The handles are valid in that process.
struct handover {
    char magic[16];
    HANDLE recorder;
    HANDLE pool;     // NULL if only its children are wanted.
    HANDLE children; // The mapping of a struct child_exchange. NULL if they are not followed.
    HANDLE bell;     // An event that has the recorder look at that.
    IMAGE_DATA_DIRECTORY imports; // The executable's own, to put back.
};

// A parent goes from IDLE to ASKED, and the recorder on to TAKEN and back to IDLE. A parent that
// tires of waiting may take back its ASKED, but must not let a child that is TAKEN run.
enum child_stage { CHILD_IS_IDLE, CHILD_IS_ASKED, CHILD_IS_TAKEN };

// How a process shows the recorder a child that has not begun to run, one at a time.
struct child_exchange {
    _Atomic uint32_t stage;
    _Atomic uint32_t is_closed; // The recorder follows no more.
    HANDLE child;               // The parent's handle.
};
