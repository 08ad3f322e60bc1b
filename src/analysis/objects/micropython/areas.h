// The areas of a `mem_info(1)` map, as objects, as free runs and as text.
#pragma once

#include "analysis/objects/micropython/dump.h"
#include "analysis/space/splitters.h"

#include <stdio.h>

// Fills the dump's entries, its heap and the GC's table. Returns how many blocks were lost.
uint64_t dump_read_areas(struct dump *dump);

// As MicroPython would print them.
void dump_print_areas(const struct dump *dump, FILE *out);

// Of any dump that has the GC's table.
struct splitters dump_splitters(const struct dump *dump);
