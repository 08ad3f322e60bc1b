#include "symbols/dwarf/linked_code.h"

#include "symbols/elf/symbol_table.h"

#include <dwarf.h>
#include <string.h>

enum { FIRST_UNAMBIGUOUS_ADDR = 2 };

struct linked_code linked_code_of(const struct elf_file *file) {
    struct linked_code linked = {.start = elf_file_code_start(file)};
    if (linked.start >= FIRST_UNAMBIGUOUS_ADDR)
        return linked;
    linked.start = FIRST_UNAMBIGUOUS_ADDR;
    CLEANUP(symbol_table_free) struct symbol_table symbols = {0};
    if (!symbol_table_load(&symbols, file, SHT_SYMTAB))
        return linked;
    const struct indexed_range *first = range_index_lowest(&symbols.by_addr, 0);
    if (first) {
        linked.name_at_zero = symbol_table_find(&symbols, 0, NULL);
        linked.bytes_at_zero = first->end;
    }
    return linked;
}

// Of its ranges from 0: `wanted` if one ends there, and otherwise the end of the longest.
static uint64_t end_from_zero(Dwarf_Die *die, uint64_t wanted) {
    uint64_t longest = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start == 0 && end == wanted)
            return wanted;
        longest = start == 0 ? max_u64(longest, end) : longest;
    }
    return longest;
}

// A symbol has the plain name in it, also when it is mangled or has a suffix such as ".part.0".
static bool has_function_at_zero(struct linked_code linked, Dwarf_Die *unit) {
    CLEANUP(die_walk_cleanup) struct die_walk walk = {.die = *unit};
    for (bool descend = true; die_walk_next(&walk, descend);) {
        descend = dwarf_tag(&walk.die) == DW_TAG_namespace;
        if (dwarf_tag(&walk.die) != DW_TAG_subprogram ||
            end_from_zero(&walk.die, linked.bytes_at_zero) != linked.bytes_at_zero)
            continue;
        const char *name = dwarf_diename(&walk.die);
        if (name && strstr(linked.name_at_zero, name))
            return true;
    }
    return false;
}

struct kept_code kept_code_of_unit(struct linked_code linked, Dwarf_Die *unit) {
    struct kept_code code = {.start = linked.start};
    if (linked.name_at_zero && has_function_at_zero(linked, unit)) {
        code.function_end = linked.bytes_at_zero;
        code.section_end = end_from_zero(unit, linked.bytes_at_zero);
    }
    return code;
}
