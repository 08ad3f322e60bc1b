// The vocabulary of dumps: types, fields and the labels of roots.
#pragma once

#include "analysis/objects/micropython/dump.h"

// Into an empty table, so that each dump_word is its own id.
void dump_add_words(struct strings *texts);

// The id of a type or a field. Those that every entry has are not looked up.
uint32_t dump_word_id(struct strings *texts, const char *text, size_t length);

// Whether a string in this field is a pointer.
bool dump_is_pointer_field(uint32_t name);
bool dump_is_label(const char *text, size_t length);

// On the map. `h` for a type that we do not know.
char dump_letter(const char *type);
