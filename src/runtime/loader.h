// Reads what the dynamic loader has loaded, straight from its lists and from the modules' own
// tables. dlsym() and dl_iterate_phdr() would allocate, take the loader's locks and change
// dlerror(), none of which is safe inside malloc.
#pragma once

#include <link.h>
#include <stdbool.h>

struct definition {
    const struct link_map *module; // NULL when nothing defines the symbol.
    void *address;
};

// The executable; l_next leads to the rest, in the order that symbols are searched.
const struct link_map *loader_first_module(void);
const struct link_map *loader_own_module(void);

// The first definition at or after `from`, in its default version.
struct definition loader_find(const struct link_map *from, const char *name);
// The definition that the runtime's own stands in front of.
struct definition loader_find_next(const char *name);
bool loader_imports(const struct link_map *module, const char *name);

// Makes a symbol of the runtime invisible to modules that are bound from now on.
void loader_withdraw(const char *name);

// Returns how many program headers there are; 0 when they cannot be found.
size_t loader_program_headers(const struct link_map *module, const ElfW(Phdr) * *headers);
