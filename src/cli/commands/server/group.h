// The commands that serve, and their saved options.
#pragma once

#include "cli/commands.h"

extern const struct command_group SERVER_COMMANDS;

bool command_open(const struct arguments *arguments, struct error *err);
bool command_serve(const struct arguments *arguments, struct error *err);
bool command_options(const struct arguments *arguments, struct error *err);
