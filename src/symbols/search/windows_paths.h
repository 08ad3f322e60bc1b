// Finds the files of Windows paths on this machine, whatever their letter case and slashes.
#pragma once

#include "symbols/search/symbol_places.h"

// The path as it is spelt here, or NULL if there is no such file. The caller frees it.
char *windows_path_find(const char *path);

// The same for a path of the recorded machine: after the rules, under the sysroot, and then where
// WSL and Wine have their drives.
char *windows_path_locate(const struct symbol_places *places, const char *platform,
                          const char *path);
