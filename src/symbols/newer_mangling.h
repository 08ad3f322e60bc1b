// Reads C++ symbols that are newer than the demangler. From gcc 14 and clang 18 on, a symbol also
// holds a function's constraints, which even the latest libiberty mostly refuses.
#pragma once

#include "base/common.h"

struct older_demangler {
    // Returns the name, which the caller frees, or NULL. With its parameters, all of the symbol
    // must make sense. Without them, whatever follows the function's name is ignored.
    char *(*demangle)(void *context, const char *symbol, bool has_parameters);
    void *context;
};

// For a symbol that the demangler refuses: as much of its name as can be had, or NULL. The caller
// frees it.
char *newer_mangling_demangle(const struct older_demangler *demangler, const char *symbol);
