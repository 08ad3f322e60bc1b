// The DWARF of one module, by address. Creating it reads the sections and the address ranges of
// the units; a unit's functions and lines are decoded when an address first falls in it.
#pragma once

#include "symbols/dwarf/die_names.h"
#include "symbols/search/debug_search.h"
#include "symbols/source_frame.h"

struct dwarf_index;

struct dwarf_files {
    const struct elf_file *own;
    const struct elf_file *shared; // Into which dwz has moved a part of it; or NULL.
};

// Borrows the files and the demangler. The request says where split DWARF may be. Returns NULL if
// there is no usable DWARF.
struct dwarf_index *dwarf_index_create(struct dwarf_files files,
                                       const struct symbol_request *request,
                                       struct demangler *demangler);
void dwarf_index_destroy(struct dwarf_index *index);

// Fills `frames`, innermost first, and returns their count. Names are still mangled; all texts
// last as long as the index. A deeper chain loses the frames just inside the real function.
// `entry_addr` gets where the real function starts, or `elf_addr` if only a line is known.
size_t dwarf_index_lookup(struct dwarf_index *index, uint64_t elf_addr,
                          struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH],
                          uint64_t *entry_addr);

// Appends the functions that hold the address: the innermost inlined one first, the real one last.
struct unit_code dwarf_index_functions_at(struct dwarf_index *index, uint64_t elf_addr,
                                          die_array *functions);

// `split` is NULL unless the root is a split unit's.
typedef void unit_visitor(void *context, Dwarf_Die root, const struct split_ranges *split);
// Also those that have no code, but for split ones.
void dwarf_index_each_unit(struct dwarf_index *index, unit_visitor *visit, void *context);
struct die_names *dwarf_index_names(struct dwarf_index *index);

// NULL, unless a lookup has lacked its unit's `.dwo` file: then which, and where we looked.
const char *dwarf_index_missing_file(const struct dwarf_index *index);
