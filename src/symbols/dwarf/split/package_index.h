// The index of a `.dwp` package, in GNU's version 2 or in version 5. A package is the `.dwo` files'
// sections joined end to end, and its index gives each unit's part of each.
#pragma once

#include "symbols/dwarf/dwarf_view.h"

// `index` is `.debug_cu_index`.
bool package_index_has(struct section_bytes index, uint64_t unit_id);

// Narrows the package's sections to one unit's parts. False if the index
// does not list the unit or is damaged, and then `sections` is as it was.
bool package_index_select(struct section_bytes index, uint64_t unit_id,
                          struct dwarf_sections *sections);
