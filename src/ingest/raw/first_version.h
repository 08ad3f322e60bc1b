// Adds to the records of raw format 1 what later versions state.
//
// It marks the heap malloc as older than the recording even when memtrace-run.exe has started the
// program, though only the loader has had blocks by then. That launcher always loads the runtime as
// a DLL, so such a recording is taken for one of its. A runtime that was linked in started late.
#pragma once

#include "wire/records.h"

#include <stdbool.h>
#include <stddef.h>

// Starts as zeros.
struct first_version {
    bool is_of_windows, has_runtime_module;
};

// For each record in turn. `count` is that of its words.
void first_version_amend(struct first_version *seen, enum wire_kind kind, uint32_t heap,
                         uint64_t *fields, size_t count);
