#include "symbols/dwarf/split/split_ranges.h"

#include "wire/linux/dwarf_cursor.h"

#include <dwarf.h>

static struct dwarf_cursor cursor_at(struct section_bytes section, uint64_t offset) {
    if (offset >= section.size)
        return (struct dwarf_cursor){.failed = true};
    return (struct dwarf_cursor){.next = section.data + offset, .end = section.data + section.size};
}

// 0, which is no code's address, if there is no such entry.
static uint64_t address_at(const struct split_ranges *unit, uint64_t index) {
    if (index >= unit->addresses.size / unit->address_bytes)
        return 0;
    struct dwarf_cursor entry = cursor_at(unit->addresses, index * unit->address_bytes);
    return dwarf_cursor_fixed(&entry, unit->address_bytes);
}

static void add(code_range_array *ranges, uint64_t start, uint64_t end) {
    array_push(ranges, (struct code_range){.start = start, .end = end});
}

// Pairs of offsets from the base. A first word of all ones sets the base, and two zeros end it.
static void read_pairs(const struct split_ranges *unit, struct dwarf_cursor list,
                       code_range_array *ranges) {
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * unit->address_bytes);
    uint64_t base = unit->base_addr;
    for (;;) {
        uint64_t first = dwarf_cursor_fixed(&list, unit->address_bytes);
        uint64_t second = dwarf_cursor_fixed(&list, unit->address_bytes);
        if (list.failed || (first == 0 && second == 0))
            return;
        if (first == all_ones)
            base = second;
        else
            add(ranges, base + first, base + second);
    }
}

// The kinds of entry that hold an address itself cannot be in a file that is not linked.
static void read_entries(const struct split_ranges *unit, struct dwarf_cursor list,
                         code_range_array *ranges) {
    uint64_t base = unit->base_addr;
    bool is_base_discarded = false;
    for (;;) {
        uint8_t kind = dwarf_cursor_byte(&list);
        uint64_t first = dwarf_cursor_uleb(&list);
        if (kind == DW_RLE_base_addressx) {
            base = address_at(unit, first);
            is_base_discarded = base == 0;
            continue;
        }
        uint64_t second = dwarf_cursor_uleb(&list);
        if (list.failed)
            return;
        if (kind == DW_RLE_startx_endx)
            add(ranges, address_at(unit, first), address_at(unit, second));
        else if (kind == DW_RLE_startx_length)
            add(ranges, address_at(unit, first), address_at(unit, first) + second);
        else if (kind != DW_RLE_offset_pair)
            return;
        else if (!is_base_discarded)
            add(ranges, base + first, base + second);
    }
}

void split_ranges_read_list(const struct split_ranges *unit, uint64_t offset,
                            code_range_array *ranges) {
    if (unit->version < 5)
        read_pairs(unit, cursor_at(unit->lists, offset), ranges);
    else
        read_entries(unit, cursor_at(unit->lists, offset), ranges);
}

// A table of the lists' offsets follows the section's header, and they count from its start.
static uint64_t offset_of_list(const struct split_ranges *unit, uint64_t index) {
    uint64_t header_bytes = unit->offset_bytes == 8 ? 20 : 12;
    if (index >= unit->lists.size)
        return UINT64_MAX;
    struct dwarf_cursor entry = cursor_at(unit->lists, header_bytes + index * unit->offset_bytes);
    uint64_t offset = dwarf_cursor_fixed(&entry, unit->offset_bytes);
    return entry.failed ? UINT64_MAX : add_saturating(header_bytes, offset);
}

struct code_attributes {
    Dwarf_Attribute low, high, ranges; // Each has the code 0 if it is absent.
};

static int keep_code_attribute(Dwarf_Attribute *attribute, void *context) {
    struct code_attributes *kept = context;
    if (attribute->code == DW_AT_low_pc)
        kept->low = *attribute;
    else if (attribute->code == DW_AT_high_pc)
        kept->high = *attribute;
    else if (attribute->code == DW_AT_ranges)
        kept->ranges = *attribute;
    return DWARF_CB_OK;
}

static bool is_address_index(const Dwarf_Attribute *attribute) {
    unsigned form = attribute->form;
    return form == DW_FORM_GNU_addr_index || form == DW_FORM_addrx ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t number_of(Dwarf_Attribute *attribute) {
    Dwarf_Word number;
    return dwarf_formudata(attribute, &number) == 0 ? number : UINT64_MAX;
}

void split_ranges_of(const struct split_ranges *unit, Dwarf_Die *die, code_range_array *ranges) {
    struct code_attributes kept = {0};
    // A complete pass also shows that each attribute's bytes lie inside the unit.
    if (dwarf_getattrs(die, keep_code_attribute, &kept, 0) != 1)
        return;
    if (kept.ranges.form == DW_FORM_rnglistx) {
        split_ranges_read_list(unit, offset_of_list(unit, number_of(&kept.ranges)), ranges);
    } else if (kept.ranges.form == DW_FORM_sec_offset) {
        // libdw would look for the section in this file.
        struct dwarf_cursor value = {.next = kept.ranges.valp,
                                     .end = kept.ranges.valp + unit->offset_bytes};
        split_ranges_read_list(unit, dwarf_cursor_fixed(&value, unit->offset_bytes), ranges);
    } else if (is_address_index(&kept.low) && kept.high.code) {
        uint64_t start = address_at(unit, number_of(&kept.low));
        uint64_t high = number_of(&kept.high);
        add(ranges, start, is_address_index(&kept.high) ? address_at(unit, high) : start + high);
    }
}
