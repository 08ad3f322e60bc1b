// Reads the table that MicroPython's collector prints, which alone tells what is really free.
#pragma once

#include "analysis/objects/micropython/dump.h"
#include "analysis/objects/micropython/parse/scanner.h"

// The first one in the text. Leaves the table empty if there is none.
// Returns the part of the text that is the table.
struct slice gc_table_read(struct gc_table *table, struct slice text);
