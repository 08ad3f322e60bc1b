// The text of --help, made from the tables of commands and flags.
#pragma once

#include "cli/commands.h"

#include <stdio.h>

void help_print_overview(FILE *out);
void help_print_command(const struct command *command);
