// Names the function that a DIE stands for. Where the compiler gave it no linkage name (static
// functions, lambdas) or one that cannot be demangled, the name is qualified by the scopes around
// its declaration.
#pragma once

#include "base/containers/map.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/die.h"

typedef ARRAY(Dwarf_Die) die_array;

// Start it zeroed but for the demangler. Both maps go from a DIE's address in memory to one more
// than an index.
struct die_names {
    struct demangler *demangler; // Borrowed.
    struct map name_by_die;
    ARRAY(char *) names;
    struct map children_by_scope;
    ARRAY(die_array) children; // Those that have children themselves, in file order.
};

// A mangled or a plain name that lasts as long as `names` and the DWARF; "" when unknown.
const char *die_names_function(struct die_names *names, Dwarf_Die *function);
// Of any DIE, with its scopes. `fallback` is for one that has no name. The caller frees it.
char *die_names_qualified(struct die_names *names, Dwarf_Die *die, const char *fallback);
// Moves to the DIE's declaration, and returns its plain name or "".
const char *die_names_declaration(Dwarf_Die *die);
// Moves to the scope that it is declared in. False at the top level.
bool die_names_scope_of(struct die_names *names, Dwarf_Die *die);
void die_names_free(struct die_names *names);
