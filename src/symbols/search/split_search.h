// Where split DWARF may be: a `.dwo` file for each unit, or one `.dwp` package for the module.
// These only list the paths. A unit's id tells whether a file is the right one.
#pragma once

#include "symbols/search/debug_search.h"

// `debug` is the file that holds the skeleton units: the module or its debug file.
path_list split_search_packages(const struct symbol_request *request, const struct elf_file *debug);
// The directories that may hold `.dwo` files which are no longer where they were compiled.
path_list split_search_directories(const struct symbol_request *request,
                                   const struct elf_file *debug);
// For a skeleton unit's `name` and `unit_directory`, which may be NULL.
path_list split_search_files(const path_list *directories, const char *name,
                             const char *unit_directory);
