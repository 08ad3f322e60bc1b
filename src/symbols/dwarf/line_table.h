// One unit's map from address to file and line. A zeroed table is empty.
//
// libdw has its own, but sorts the rows of all sequences together. The linker moves a discarded
// function to address 0, so in a position-independent file its rows would mix with real ones.
#pragma once

#include "base/containers/range_index.h"
#include "symbols/dwarf/kept_code.h"
#include "symbols/dwarf/line_header.h"

struct line_row {
    uint64_t elf_addr;
    uint32_t file_index, line;
};

struct line_table {
    struct line_header header;
    ARRAY(struct line_row) rows;
    ARRAY(size_t) sequence_ends;  // One past each sequence's last row.
    struct range_index sequences; // Values are indices into `sequence_ends`.
};

// Leaves out sequences whose code was discarded, and whatever follows damage.
void line_table_load(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *unit_directory, struct kept_code code);
void line_table_free(struct line_table *table);

// NULL if no sequence holds the address.
const struct line_row *line_table_find(const struct line_table *table, uint64_t elf_addr);
