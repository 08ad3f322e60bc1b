// Finds the file that best names a Windows module's frames: its PDB, a copy with DWARF, or else the
// module itself. Only files of the same build count. A legacy trace does not say which build ran,
// so there the module is known by its name alone.
#pragma once

#include "base/error.h"
#include "symbols/search/symbol_places.h"

// Its path, which the caller frees, or NULL. It sets the error if something is missing that the
// user can be expected to have.
// `*module_path` is set if that is the PDB and the module is here too. The caller frees it.
char *windows_search(const struct symbol_places *places, struct wanted_module wanted,
                     char **module_path, struct error *err);
