// The note of an executable that has the API linked in. It tells `memtrace record` that the program
// has something to report, even when it is stripped, and tells plugins where its runtime is, even
// when it exports nothing.
#pragma once

#include "runtime/api/calls.h"

// The table that the note points to, or NULL if there is no note.
const struct runtime_calls *api_note_table(void);
