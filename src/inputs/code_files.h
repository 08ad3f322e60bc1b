// Finds source files on this machine.
//
// A trace may come from anyone, and names any paths that it likes. So a file is read only if, with
// all links followed, it has a source file's extension and lies under a directory that the user
// named or started in, with no hidden directory on the way from there.
#pragma once

#include "base/containers/array.h"
#include "engine/code_finder.h"
#include "symbols/search/symbol_places.h"

// All is borrowed.
struct code_places {
    text_array directories;              // Those named as holding source.
    const struct symbol_places *symbols; // For the remapping, and whether to ask debuginfod.
};

// It borrows `places`.
struct code_finder code_files_finder(const struct code_places *places);
