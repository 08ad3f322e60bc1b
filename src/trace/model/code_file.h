// The text of a source file that a trace's frames name, and how far it can be trusted.
#pragma once

#include "base/common.h"

// The numbers are the file's.
enum code_state {
    CODE_MISSING,
    CODE_FOUND,   // Nothing says that it has changed since the build.
    CODE_SAME,    // It has the checksum that the debug information gives.
    CODE_NEWER,   // It was written after the build, and there is no checksum.
    CODE_DIFFERS, // It has another checksum.
    CODE_STATE_COUNT,
};

enum { CODE_FILE_MOST_BYTES = 32 << 20 };

struct code_file {
    enum code_state state;
    char *text; // Owned; NULL if it is missing. Lines end with a plain line feed.
};

static inline bool code_may_differ(enum code_state state) {
    return state == CODE_NEWER || state == CODE_DIFFERS;
}
