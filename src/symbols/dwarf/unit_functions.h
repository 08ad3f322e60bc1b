// The functions of one DWARF unit and the calls inlined into them, by address. Each level is
// indexed when a search first needs it.
#pragma once

#include "symbols/dwarf/die.h"

// A function, or a copy of one that was inlined.
struct call_scope {
    Dwarf_Die die;
    size_t caller;    // Index of the scope it was inlined into.
    const char *name; // For the user of this index to fill; starts as NULL.
    uint32_t call_file_index, call_line;
};

struct unit_function {
    Dwarf_Die die;
    uint64_t entry_addr;
    ARRAY(struct call_scope) scopes; // The function itself, then its inlined calls in file order.
    struct range_index inlined;      // Values are indices into `scopes`.
};

enum unit_search { UNIT_NOT_SEARCHED, UNIT_SEARCHED_NAMESPACES, UNIT_SEARCHED_EVERYWHERE };

// Start it zeroed but for the first two members.
struct unit_functions {
    Dwarf_Die root;
    struct unit_code code;
    enum unit_search searched;
    ARRAY(struct unit_function) functions;
    struct range_index by_addr; // Values are indices into `functions`.
};

// NULL if no function holds the address. Valid until the next call. `innermost` gets the index of
// the deepest scope that holds it.
struct unit_function *unit_functions_find(struct unit_functions *unit, uint64_t elf_addr,
                                          size_t *innermost);
void unit_functions_free(struct unit_functions *unit);
