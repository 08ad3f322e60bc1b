// The program headers of a loaded module, read from the process's memory.
#pragma once

#include "ingest/records/address_space.h"
#include "record/linux/snapshot/process/process_memory.h"

#include <elf.h>

enum { MOST_MODULE_HEADERS = 64 };

struct module_headers {
    size_t count; // 0 if the module does not start with an ELF header.
    Elf64_Phdr items[MOST_MODULE_HEADERS];
};

void module_headers_read(struct module_headers *headers, const struct process_memory *memory,
                         const struct loaded_module *module);
