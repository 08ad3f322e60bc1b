// Makes libdw run out of memory as the rest of memtrace does, through base/memory.h's handler.
#pragma once

#include <elfutils/libdw.h>

// Before libdw's first call.
void dwarf_memory_prepare(void);

// For each handle; NULL is passed through.
Dwarf *dwarf_memory_adopt(Dwarf *dwarf);
