// Reading DWARF's debugging information entries (DIEs) through libdw, safely on damaged input.
#pragma once

#include "base/containers/range_index.h"
#include "symbols/dwarf/kept_code.h"
#include "symbols/dwarf/split/split_ranges.h"

#include <elfutils/libdw.h>

// Visits the DIEs below a root in file order, without recursion. Start it zeroed but for `die`,
// which is the root.
struct die_walk {
    Dwarf_Die die;
    ARRAY(Dwarf_Die) ancestors; // Of `die`, the root first.
};

// Moves to the next DIE, passing over the children of this one unless `descend`. False at the end.
bool die_walk_next(struct die_walk *walk, bool descend);
void die_walk_cleanup(struct die_walk *walk);

// What a DIE itself says about its name.
struct die_label {
    const char *name, *linkage_name; // NULL when absent.
    bool has_origin;
    Dwarf_Die origin; // The abstract instance, declaration or type that it refers to for the rest.
};

struct die_label die_read_label(Dwarf_Die *die);

// NULL or `fallback` when the DIE itself has no such attribute.
const char *die_string(Dwarf_Die *die, unsigned attribute_name);
uint64_t die_number(Dwarf_Die *die, unsigned attribute_name, uint64_t fallback);

// Also through the DIE's abstract origin or declaration. `target` may be `die`.
bool die_reference(Dwarf_Die *die, unsigned attribute_name, Dwarf_Die *target);

// These return false at the end.
bool die_first_child(Dwarf_Die *parent, Dwarf_Die *child);
bool die_next_sibling(Dwarf_Die *die);

#define die_each_child(child, parent)                                                              \
    for (Dwarf_Die child, *more_##child = die_first_child(parent, &child) ? &child : NULL;         \
         more_##child; more_##child = die_next_sibling(&child) ? &child : NULL)

#define DIE_NO_CODE UINT64_MAX

// How to read the addresses in one unit.
struct unit_code {
    struct kept_code kept;
    const struct split_ranges *split; // NULL unless it is a split unit.
};

// Adds the DIE's code to the index. Returns where its first range starts, or DIE_NO_CODE.
uint64_t die_add_ranges(Dwarf_Die *die, struct unit_code code, struct range_index *index,
                        size_t value);
bool die_has_address(Dwarf_Die *die, struct unit_code code, uint64_t elf_addr);
