// Works out what the program calls each object of a linked dump.
#pragma once

#include "analysis/objects/micropython/dump.h"

// Fills the graph's names, classes and previews.
void dump_name_objects(struct dump *dump);
