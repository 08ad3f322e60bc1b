// Makes libdw run out of memory as the rest of memtrace does, through base/memory.h's handler.
#pragma once

#include <elfutils/libdw.h>

// Calls into libdw go between these two, on one thread.
void dwarf_memory_enter(void);
void dwarf_memory_leave(void);

// For each handle; NULL is passed through.
Dwarf *dwarf_memory_adopt(Dwarf *dwarf);
