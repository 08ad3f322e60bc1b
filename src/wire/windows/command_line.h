// Splits a command line into words, as the C runtime does for main().
#pragma once

#include "wire/windows/win32.h"

// Copies the first word, cut to fit, and returns where the next one starts. A program's own name
// has no escapes.
const wchar_t *command_line_take(const wchar_t *line, bool is_program, wchar_t *word,
                                 size_t capacity);

// All words in UTF-8, each with its NUL. Returns their size.
size_t command_line_split(const wchar_t *line, char *words, size_t capacity);
