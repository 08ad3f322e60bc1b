// The functions and variables of one ELF symbol table, by address. A zeroed table is empty. It
// borrows the file's sections, so it must not outlive the file.
#pragma once

#include "base/containers/range_index.h"
#include "symbols/elf/elf_file.h"

struct symbol_table {
    Elf_Data *symbols;
    struct section_bytes names;
    struct range_index by_addr;   // Values are indices into `symbols`.
    struct range_index variables; // Likewise, and made on first use.
    bool has_variables;
};

// `type` is SHT_SYMTAB or SHT_DYNSYM. False, leaving the table empty, if that has no functions.
bool symbol_table_load(struct symbol_table *table, const struct elf_file *file, uint32_t type);
void symbol_table_free(struct symbol_table *table);

// The raw name of the symbol whose extent holds the address, or NULL. Among aliases it is the most
// public one; `preferred`, which may be NULL, settles a tie.
const char *symbol_table_find(const struct symbol_table *table, uint64_t elf_addr,
                              const char *preferred);
// The same for a variable, with the address's offset in it.
const char *symbol_table_find_variable(struct symbol_table *table, uint64_t elf_addr,
                                       uint64_t *offset);
