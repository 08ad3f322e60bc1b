#include "symbols/dwarf/die.h"

#include <dwarf.h>

// Without sibling links, libdw rereads a DIE once for each level above it.
enum { MAX_NESTING = 4096 };

bool die_walk_next(struct die_walk *walk, bool descend) {
    Dwarf_Die next;
    if (descend && walk->ancestors.count < MAX_NESTING && dwarf_child(&walk->die, &next) == 0) {
        array_push(&walk->ancestors, walk->die);
        walk->die = next;
        return true;
    }
    uintptr_t position = (uintptr_t)walk->die.addr;
    while (walk->ancestors.count) {
        // Only moving forward keeps a damaged sibling link from repeating part of the tree.
        if (dwarf_siblingof(&walk->die, &next) == 0 && (uintptr_t)next.addr > position) {
            walk->die = next;
            return true;
        }
        walk->die = walk->ancestors.items[--walk->ancestors.count];
    }
    return false;
}

void die_walk_cleanup(struct die_walk *walk) {
    array_free(&walk->ancestors);
}

static bool follow_reference(Dwarf_Attribute *attribute, Dwarf_Die *target) {
    if (attribute->form != DW_FORM_ref_sup4 && attribute->form != DW_FORM_ref_sup8)
        return dwarf_formref_die(attribute, target) != NULL;
    // These point into the `.debug_sup` file, but libdw 0.188 follows them in this one.
    Dwarf_Attribute offset_attribute = {.form = attribute->form == DW_FORM_ref_sup4 ? DW_FORM_data4
                                                                                    : DW_FORM_data8,
                                        .valp = attribute->valp,
                                        .cu = attribute->cu};
    Dwarf *shared = dwarf_getalt(dwarf_cu_getdwarf(attribute->cu));
    Dwarf_Word offset;
    return shared && dwarf_formudata(&offset_attribute, &offset) == 0 &&
           dwarf_offdie(shared, offset, target);
}

bool die_reference(Dwarf_Die *die, unsigned attribute_name, Dwarf_Die *target) {
    Dwarf_Attribute attribute;
    return dwarf_attr_integrate(die, attribute_name, &attribute) &&
           follow_reference(&attribute, target);
}

bool die_first_child(Dwarf_Die *parent, Dwarf_Die *child) {
    return dwarf_child(parent, child) == 0;
}

bool die_next_sibling(Dwarf_Die *die) {
    uintptr_t position = (uintptr_t)die->addr;
    return dwarf_siblingof(die, die) == 0 && (uintptr_t)die->addr > position;
}

static int read_label_attribute(Dwarf_Attribute *attribute, void *context) {
    struct die_label *label = context;
    switch (attribute->code) {
    case DW_AT_name:
        label->name = dwarf_formstring(attribute);
        break;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        label->linkage_name = dwarf_formstring(attribute);
        break;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
    case DW_AT_signature:
        label->has_origin = follow_reference(attribute, &label->origin);
        break;
    }
    return DWARF_CB_OK;
}

// Only a complete pass over the attributes shows that a string inside the DIE has an end.
static bool read_attributes(Dwarf_Die *die, struct die_label *label) {
    return dwarf_getattrs(die, read_label_attribute, label, 0) == 1;
}

struct die_label die_read_label(Dwarf_Die *die) {
    struct die_label label = {0};
    return read_attributes(die, &label) ? label : (struct die_label){0};
}

const char *die_string(Dwarf_Die *die, unsigned attribute_name) {
    struct die_label unused = {0};
    Dwarf_Attribute attribute;
    if (!read_attributes(die, &unused))
        return NULL;
    return dwarf_formstring(dwarf_attr(die, attribute_name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute_name, uint64_t fallback) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    bool found = dwarf_formudata(dwarf_attr(die, attribute_name, &attribute), &number) == 0;
    return found ? number : fallback;
}

static void read_ranges(Dwarf_Die *die, code_range_array *ranges) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        array_push(ranges, (struct code_range){.start = start, .end = end});
}

uint64_t die_add_ranges(Dwarf_Die *die, struct unit_code code, struct range_index *index,
                        size_t value) {
    // Most functions are only declarations, and this reads just their abbreviation.
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return DIE_NO_CODE;
    CLEANUP(array_cleanup) code_range_array ranges = {0};
    if (code.split)
        split_ranges_of(code.split, die, &ranges);
    else
        read_ranges(die, &ranges);
    uint64_t first_start = DIE_NO_CODE;
    array_each (range, &ranges) {
        if (!kept_code_has(code.kept, range->start, range->end))
            continue;
        range_index_add(index, range->start, range->end, value);
        if (first_start == DIE_NO_CODE)
            first_start = range->start;
    }
    return first_start;
}

bool die_has_address(Dwarf_Die *die, struct unit_code code, uint64_t elf_addr) {
    CLEANUP(range_index_free) struct range_index ranges = {0};
    die_add_ranges(die, code, &ranges, 0);
    range_index_sort(&ranges);
    return range_index_lowest(&ranges, elf_addr) != NULL;
}
