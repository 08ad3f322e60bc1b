// The DWARF of one module, by address. Creating it reads the sections and the address ranges of
// the units; a unit's functions and lines are decoded when an address first falls in it.
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/source_frame.h"

struct dwarf_index;

// Borrows both files; `shared` is dwz's, or NULL. Returns NULL if there is no usable DWARF.
struct dwarf_index *dwarf_index_create(const struct elf_file *file, const struct elf_file *shared);
void dwarf_index_destroy(struct dwarf_index *index);

// Fills `frames`, innermost first, and returns their count. Names are still mangled; all texts
// last as long as the index. A deeper chain loses the frames just inside the real function.
// `entry_addr` gets where the real function starts, or `elf_addr` if only a line is known.
size_t dwarf_index_lookup(struct dwarf_index *index, uint64_t elf_addr,
                          struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH],
                          uint64_t *entry_addr);
