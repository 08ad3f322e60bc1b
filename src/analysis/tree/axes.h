// The axes along which a tree groups blocks, and their names.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"

enum axis_kind {
    AXIS_HEAP,
    AXIS_STACK,
    AXIS_CALLERS,
    AXIS_FUNCTION,
    AXIS_FILE,
    AXIS_MODULE,
    AXIS_THREAD,
    AXIS_SIZE,
    AXIS_LIFETIME,
    AXIS_ASSET_TYPE,
    AXIS_ASSET_PATH,
    AXIS_COMPONENT,
    AXIS_SCOPE,
};

enum { MAX_AXES = 16, MAX_SCOPE_KIND_BYTES = 255 };

struct axis {
    enum axis_kind kind;
    char scope_kind[MAX_SCOPE_KIND_BYTES + 1]; // For the axes that look at scopes.
};

struct axes {
    struct axis items[MAX_AXES];
    size_t count;
};

// A comma-separated list.
bool axes_parse(const char *text, struct axes *axes, struct error *err);

// One of the legacy MemTrace's five, by name.
bool axes_of_perspective(const char *name, struct axes *axes, struct error *err);
// The KEY_ flags that a tally needs for them.
unsigned axes_keys(const struct axes *axes);
