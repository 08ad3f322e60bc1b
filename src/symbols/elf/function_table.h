// Where a module's functions start and end, from its `.eh_frame`. Stripping leaves that section,
// and it has an entry for each function, named or not.
#pragma once

#include "base/containers/range_index.h"
#include "symbols/elf/elf_file.h"

// A zeroed one is empty. It borrows the section, and indexes it on first use.
struct function_table {
    struct section_bytes eh_frame;
    uint64_t section_addr;
    size_t address_bytes;
    bool is_indexed;
    struct range_index by_addr;
};

void function_table_load(struct function_table *table, const struct elf_file *file);
void function_table_free(struct function_table *table);

// The start of the function that holds the address, or 0.
uint64_t function_table_start_of(struct function_table *table, uint64_t elf_addr);
