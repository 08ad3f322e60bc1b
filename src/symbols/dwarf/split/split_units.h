// Split DWARF. The module keeps a skeleton of each unit, with its lines and addresses. The unit's
// functions are in a `.dwo` file, in the object file itself, or in a `.dwp` package of them all.
#pragma once

#include "symbols/dwarf/dwarf_view.h"
#include "symbols/dwarf/split/split_ranges.h"
#include "symbols/search/split_search.h"

// For the skeletons of one module.
struct split_units {
    const struct dwarf_sections *module; // Borrowed.
    path_list package_paths, directories;
    struct elf_file *package; // NULL if there is none.
    struct dwarf_sections package_sections;
    struct section_bytes package_index;
    char
        *missing; // Which file was the first that could not be found, and where we looked; or NULL.
};

// A zeroed one is closed.
struct split_unit {
    Dwarf_Die root;
    struct split_ranges ranges;
    struct dwarf_view view;
    struct elf_file *file; // NULL if it lies in the package.
};

// `debug` is the file that `module` is from. Neither it nor the request is needed afterwards.
void split_units_init(struct split_units *units, const struct dwarf_sections *module,
                      const struct symbol_request *request, const struct elf_file *debug);
void split_units_free(struct split_units *units);

// False if the unit is no skeleton, or if no file has the rest of it. Close it before `units`.
bool split_unit_open(struct split_unit *unit, struct split_units *units, Dwarf_Die *skeleton);
void split_unit_close(struct split_unit *unit);
