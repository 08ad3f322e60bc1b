// A dump's edges and fields, spelled as in Python.
#pragma once

#include "analysis/objects/micropython/dump.h"
#include "base/bytes.h"

// Sets the graph's details, and the names that its retained tree goes by. After the names.
void dump_describe(struct dump *dump);

// The id of the attribute or variable that the edge stands for; 0 if it is an item or the like.
uint32_t dump_attribute_of_edge(const struct dump *dump, uint32_t edge);

// These append to `text`, and add no NUL.
void dump_spell_edge(const struct dump *dump, uint32_t label, byte_array *text);
void dump_spell_field_name(const struct dump *dump, const struct dump_field *field,
                           byte_array *text);
void dump_spell_value(const struct dump *dump, const struct dump_value *value, byte_array *text);
