#include "record/linux/snapshot/process/module_headers.h"

#include <string.h>

void module_headers_read(struct module_headers *headers, const struct process_memory *memory,
                         const struct loaded_module *module) {
    Elf64_Ehdr file;
    uint64_t start = page_round_down(module->start_addr);
    process_memory_read(memory, start, &file, sizeof file);
    bool is_elf = memcmp(file.e_ident, ELFMAG, SELFMAG) == 0;
    headers->count = is_elf && file.e_phnum <= MOST_MODULE_HEADERS ? file.e_phnum : 0;
    process_memory_read(memory, start + file.e_phoff, headers->items,
                        headers->count * sizeof *headers->items);
}
