// Finds a module's separate debug files on the local file system, and checks that they belong to
// it. Each function returns NULL when there is none; the caller closes what it gets.
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/search/path_list.h"
#include "symbols/search/symbol_request.h"

// By build id, by the `.gnu_debuglink` of `module`, which may be NULL, and last among all files in
// the debug directories themselves. A file with DWARF is preferred to one with only a symbol table.
// It adds the places where it has looked to `tried`.
struct elf_file *debug_search_separate(const struct symbol_request *request,
                                       const struct elf_file *module, path_list *tried);

// The file into which dwz moved what `debug` shares with other modules.
struct elf_file *debug_search_shared(const struct symbol_request *request,
                                     const struct elf_file *debug);
