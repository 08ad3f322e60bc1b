// How the engine gets at the files that a request names. Each shell has its own: the command line
// opens paths, and a server's worker is handed descriptors.
#pragma once

#include "base/os/source.h"

enum content {
    CONTENT_UNKNOWN, // It cannot be looked at without being used up, as a pipe, or is neither.
    CONTENT_TRACE,   // Or a recording that the opener converts to one.
    CONTENT_DUMP,
};

struct opener {
    void *context;
    enum content (*detect)(void *context, const char *name);
    // The caller releases these. A dump is read once, from its start to its end.
    struct source *(*open_trace)(void *context, const char *name, struct error *err);
    struct source *(*open_dump)(void *context, const char *name, struct error *err);
};
