// Redirects a function in a running process, by changing what the loader has bound and will bind.
// A copy of the function's address that the program has made for itself stays as it was.
#pragma once

#include "runtime/linux/modules/loader.h"

struct rebinding {
    const char *name;
    void *function, *replacement;
};

// Both return false when the system forbids a change.

// For all that is bound from now on: lazy calls, modules yet to come, and dlsym().
bool rebind_definition(const struct rebinding *rebinding);
// For what the module has bound already.
bool rebind_references(const struct link_map *module, const struct rebinding *rebindings,
                       size_t count);
