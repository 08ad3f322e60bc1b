// Source code as text.
#pragma once

#include "engine/queries/code/quotes.h"

// With its tabs expanded, and cut to what is left of the terminal after `used_columns`.
void text_print_code(const char *line, size_t used_columns);

// What to say of a file in that state, or NULL.
const char *text_code_doubt(enum code_state state);

// Under a heading, unless there are none.
void text_print_quotes(const struct catalog *catalog, const quote_array *quotes);
