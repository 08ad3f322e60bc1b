// The text of --help, made from the tables of commands and flags.
#pragma once

#include "cli/commands.h"

#include <stdio.h>

#define HELP_SUMMARY "records every heap event of a program, and shows any moment of that run"

// Each is shown when a command's operands or flags mention one of its words.
struct help_term {
    const char *words[3];
    const char *text;
};

extern const struct help_term HELP_TERMS[]; // The last has no text.

void help_print_overview(FILE *out);
void help_print_command(const struct command *command);

// Filters are listed apart from other flags.
bool help_is_filter(enum option option);
