// Turns a dump's entries into its graph: objects, edges and roots.
#pragma once

#include "analysis/objects/micropython/dump.h"

// Leaves one entry for each object, and every pointer with its target.
void dump_link(struct dump *dump);
