// How the engine gets at source files, since it opens no path itself.
#pragma once

#include "trace/model/catalog.h"
#include "trace/model/code_file.h"

// All of this comes from a trace, and so cannot be trusted.
struct wanted_code {
    const struct catalog *catalog;
    struct text_id path;
    struct module_id module; // One that was built from it.
};

// A zeroed one finds nothing.
struct code_finder {
    const void *context;
    struct code_file (*find)(const void *context, struct wanted_code wanted);
};
