// The code addresses of a DIE in a split unit. A `.dwo` file holds no addresses, since it is not
// linked: it has indices into a table in the module. libdw follows those only for a file that it
// has found by itself.
#pragma once

#include "symbols/elf/elf_file.h"

#include "base/containers/array.h"

#include <elfutils/libdw.h>

// It borrows the sections.
struct split_ranges {
    struct section_bytes addresses; // The unit's part of the module's `.debug_addr`, and on.
    // In DWARF 4, its part of the module's `.debug_ranges`. In 5, its own `.debug_rnglists.dwo`.
    struct section_bytes lists;
    uint64_t base_addr; // The skeleton's DW_AT_low_pc, from which a list counts at first.
    Dwarf_Half version;
    uint8_t address_bytes, offset_bytes;
};

struct code_range {
    uint64_t start, end;
};

typedef ARRAY(struct code_range) code_range_array;

// Appends them in the DIE's order. A damaged list ends early.
void split_ranges_of(const struct split_ranges *unit, Dwarf_Die *die, code_range_array *ranges);
// The same for the list at an offset.
void split_ranges_read_list(const struct split_ranges *unit, uint64_t offset,
                            code_range_array *ranges);
