// Turns a linker's symbol into the name that a programmer wrote: C++, Rust legacy and Rust v0.
#pragma once

#include "base/containers/array.h"
#include "base/containers/map.h"

// The stack that a thread needs to look up symbols. libiberty keeps its whole parse there; a name
// that might not fit is left mangled. Only long names touch more than the first pages.
enum { DEMANGLE_STACK_BYTES = 64 << 20 };

// Remembers each answer by the symbol's address in memory. A zeroed one is empty.
struct demangler {
    struct map by_symbol; // To one more than an index into `names`.
    ARRAY(char *) names;
    ARRAY(char) output;
};

// The result lasts as long as both the demangler and `symbol`, whose text must never change.
const char *demangler_name(struct demangler *demangler, const char *symbol);
// False if its name would still be mangled.
bool demangler_can_read(struct demangler *demangler, const char *symbol);
void demangler_free(struct demangler *demangler);

bool symbol_is_mangled(const char *symbol);
// The length without `@VERSION` and the suffixes of a compiler's clones, such as `.part.0.cold`.
size_t symbol_stem_length(const char *symbol);
