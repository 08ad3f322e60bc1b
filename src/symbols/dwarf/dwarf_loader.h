// Hands files to libdw, which left to itself reads every debug section and opens any path that the
// DWARF names.
#pragma once

#include "symbols/elf/elf_file.h"

#include <elfutils/libdw.h>

// Reads the sections that hold names and lines. NULL if there is no DWARF. End it with dwarf_end()
// before closing the file.
Dwarf *dwarf_loader_begin(const struct elf_file *file);

// The DIE above a unit's functions: that of its `.dwo` file if it is split and the file is found,
// otherwise `unit` itself.
Dwarf_Die dwarf_loader_unit_root(const struct elf_file *file, Dwarf_Die *unit);
