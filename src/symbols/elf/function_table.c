// The section is a list of entries. A CIE holds what several functions share, which includes how
// their addresses are encoded. An FDE points back at its CIE, and gives one function's extent.
#include "symbols/elf/function_table.h"

#include "base/containers/map.h"
#include "wire/linux/dwarf_cursor.h"

#include <dwarf.h>

enum { FORMAT_BITS = 0x0f };

void function_table_load(struct function_table *table, const struct elf_file *file) {
    Elf_Scn *section = elf_file_section_named(file, ".eh_frame");
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return;
    *table =
        (struct function_table){.eh_frame = elf_file_read(file, section),
                                .section_addr = header.sh_addr,
                                .address_bytes = gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT)};
}

void function_table_free(struct function_table *table) {
    range_index_free(&table->by_addr);
}

static uint64_t read_number(const struct function_table *table, struct dwarf_cursor *cursor,
                            uint8_t encoding) {
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_absptr:
        return dwarf_cursor_fixed(cursor, table->address_bytes);
    case DW_EH_PE_udata4:
        return dwarf_cursor_fixed(cursor, 4);
    case DW_EH_PE_sdata4:
        return dwarf_cursor_signed(cursor, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return dwarf_cursor_fixed(cursor, 8);
    default:
        dwarf_cursor_fail(cursor);
        return 0;
    }
}

// From after a CIE's id. Each letter of its augmentation says what the next piece of data is.
static uint8_t read_address_encoding(const struct function_table *table, struct dwarf_cursor cie) {
    uint8_t version = dwarf_cursor_byte(&cie);
    const char *letters = dwarf_cursor_string(&cie);
    if (letters[0] != 'z')
        return letters[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;
    dwarf_cursor_uleb(&cie);      // Code alignment.
    dwarf_cursor_leb(&cie, true); // Data alignment.
    if (version == 1)             // The return address's register.
        dwarf_cursor_byte(&cie);
    else
        dwarf_cursor_uleb(&cie);
    struct dwarf_cursor data = dwarf_cursor_block(&cie);
    for (const char *letter = letters + 1; *letter; letter++) {
        if (*letter == 'R') {
            uint8_t encoding = dwarf_cursor_byte(&data);
            return data.failed ? DW_EH_PE_omit : encoding;
        }
        if (*letter == 'P') // The personality routine: an encoding, and its address.
            read_number(table, &data, dwarf_cursor_byte(&data));
        else if (*letter == 'L') // The encoding of the language's own data.
            dwarf_cursor_byte(&data);
    }
    return DW_EH_PE_absptr;
}

static uint64_t offset_of(const struct function_table *table, const struct dwarf_cursor *cursor) {
    return (uint64_t)(cursor->next - table->eh_frame.data);
}

// From after an FDE's pointer to its CIE.
static void add_function(struct function_table *table, struct dwarf_cursor fde, uint8_t encoding) {
    unsigned relative_to = encoding & ~(unsigned)FORMAT_BITS;
    if (relative_to != DW_EH_PE_absptr && relative_to != DW_EH_PE_pcrel)
        return;
    uint64_t base =
        relative_to == DW_EH_PE_pcrel ? table->section_addr + offset_of(table, &fde) : 0;
    uint64_t start = base + read_number(table, &fde, encoding);
    uint64_t size = read_number(table, &fde, encoding);
    if (!fde.failed)
        range_index_add(&table->by_addr, start, start + size, 0);
}

static void index_functions(struct function_table *table) {
    CLEANUP(map_free) struct map encodings = {0}; // From a CIE's offset to one more than it.
    struct dwarf_cursor section = {.next = table->eh_frame.data,
                                   .end = table->eh_frame.data + table->eh_frame.size};
    for (;;) {
        uint64_t entry_offset = offset_of(table, &section);
        uint64_t length = dwarf_cursor_fixed(&section, 4);
        uint64_t id_offset = offset_of(table, &section);
        struct dwarf_cursor entry = dwarf_cursor_take(&section, length);
        uint64_t distance_to_cie = dwarf_cursor_fixed(&entry, 4);
        if (entry.failed) // So does an entry of length 0, which ends the list.
            break;
        if (distance_to_cie == 0) {
            map_put(&encodings, entry_offset, read_address_encoding(table, entry) + 1u);
            continue;
        }
        uint32_t encoding = map_get(&encodings, id_offset - distance_to_cie);
        if (encoding)
            add_function(table, entry, (uint8_t)(encoding - 1));
    }
    range_index_sort(&table->by_addr);
}

uint64_t function_table_start_of(struct function_table *table, uint64_t elf_addr) {
    if (!table->is_indexed && table->eh_frame.size)
        index_functions(table);
    table->is_indexed = true;
    struct range_search search = range_index_search(&table->by_addr, elf_addr);
    const struct indexed_range *function = range_search_next(&search);
    return function ? function->start : 0;
}
