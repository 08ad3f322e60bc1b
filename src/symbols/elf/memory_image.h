// Stands in for a module's file when only a process's memory still has it. What is loaded holds the
// build id, the exported symbols and the unwind tables, but no other symbols and no DWARF.
#pragma once

#include <stdint.h>

// A descriptor of a nameless ELF file with those sections, or -1. `memory_fd` is /proc/PID/mem, and
// `header_addr` is where the module's ELF header lies in it.
int memory_image_copy(int memory_fd, uint64_t header_addr, uint64_t load_bias);
