// Works out what the program calls each object of a linked dump.
#pragma once

#include "analysis/objects/micropython/dump.h"

// Fills the graph's names, classes and previews.
void dump_name_objects(struct dump *dump);

// The id of a value's text if it is a string, interned or on the heap; otherwise 0.
uint32_t dump_string_of(const struct dump *dump, const struct dump_value *value);
// None, False or True; NULL for any other value.
const char *dump_constant_name(const struct dump_value *value);

// The value of a field, or of the child with this key. NULL if the object has none.
const struct dump_value *dump_field_value(const struct dump *dump, uint32_t object,
                                          enum dump_word name);
const struct dump_value *dump_child_value(const struct dump *dump, uint32_t object,
                                          enum dump_word key);
// The object that a field points to, or GRAPH_NONE.
uint32_t dump_field_target(const struct dump *dump, uint32_t object, enum dump_word name);
