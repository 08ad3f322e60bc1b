// Printing for people: colour where it is wanted, and text from traces kept harmless.
#pragma once

#include "base/error.h"

#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_ERROR, STYLE_WARNING, STYLE_ACCENT };

// The escape sequence, or "" unless the stream is a terminal and NO_COLOR is unset.
const char *terminal_style(FILE *stream, enum style style);

// Of stdout, in columns; 0 when it is not a terminal.
size_t terminal_width(void);

// Control characters and broken UTF-8 are shown as escapes. At most `columns` characters are
// printed, the last an ellipsis; 0 prints all. Returns how many were.
size_t terminal_put_text(FILE *stream, const char *text, size_t columns);

void terminal_print_error(const struct error *err);
void terminal_print_warning(const struct error *warning);
// In bold, as one line after any blank ones that it starts with.
void terminal_print_heading(const char *format, ...) PRINTF_FORMAT(1, 2);

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
