// The axes along which a tree groups blocks, and their names.
//
// To add one, give it a kind here, a row in AXIS_TABLE, and a function in axis_steps.c. The parser,
// every tree and the timeline then know it. tests/cli/test_query_axes.py names the lists for people
// that still lack it: the help, the manual and the UI's menu.
#pragma once

#include "analysis/tree/axis_steps.h"
#include "base/error.h"

enum axis_kind {
    AXIS_HEAP,
    AXIS_STACK,
    AXIS_CALLERS,
    AXIS_FUNCTION,
    AXIS_LINE,
    AXIS_OWN_CALLERS,
    AXIS_FILE,
    AXIS_MODULE,
    AXIS_TYPE,
    AXIS_THREAD,
    AXIS_SIZE,
    AXIS_LIFETIME,
    AXIS_ASSET_TYPE,
    AXIS_ASSET_PATH,
    AXIS_COMPONENT,
    AXIS_SCOPE,
    AXIS_COUNT,
};

struct axis_definition {
    const char *name;
    unsigned key; // The KEY_ flag of what it looks at.
    struct path_step (*step)(const struct axis_place *place);
    bool has_many_steps;
    const char *scope_kind; // For an axis that always looks at one kind of scope.
    // Two traces are compared by the names of functions, unless an axis shows more of a call.
    bool shows_file, shows_line, shows_module;
};

extern const struct axis_definition AXIS_TABLE[AXIS_COUNT];

enum { MAX_AXES = 16, MAX_SCOPE_KIND_BYTES = 255 };

struct axis {
    enum axis_kind kind;
    char scope_kind[MAX_SCOPE_KIND_BYTES + 1]; // For the axes that look at scopes.
};

struct axes {
    struct axis items[MAX_AXES];
    size_t count;
    unsigned searched_keys; // The KEY_ flags of what a search looks at besides.
};

// A comma-separated list.
bool axes_parse(const char *text, struct axes *axes, struct error *err);

// One of the legacy MemTrace's five, by name.
bool axes_of_perspective(const char *name, struct axes *axes, struct error *err);
// The KEY_ flags that a tally needs for them.
unsigned axes_keys(const struct axes *axes);
