// Where a dump's heap lies, and its map as text: a character for each block.
#pragma once

#include "analysis/objects/micropython/dump.h"

#include <stdio.h>

// Sets the heap's extent, if the dump has no header, and the rows of the map. After linking.
bool dump_find_heap(struct dump *dump, struct error *err);

// In the layout of Trezor's analyze-memory-dump.py, rows past the heap's end included.
void dump_print_map(const struct dump *dump, FILE *out);
