// Works out from an ELF file's sections and symbols which code of each unit the linker kept.
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/elf/elf_file.h"

// What the ELF file says, for all its units.
struct linked_code {
    uint64_t start;
    const char *name_at_zero; // Of the function there, or NULL. It lasts as long as the file.
    uint64_t bytes_at_zero;
};

struct linked_code linked_code_of(const struct elf_file *file);
struct kept_code kept_code_of_unit(struct linked_code linked, Dwarf_Die *unit);
