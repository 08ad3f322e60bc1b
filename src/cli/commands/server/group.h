// The commands that serve, and their saved options.
#pragma once

#include "cli/command.h"

extern const struct command_group SERVER_COMMANDS;

bool command_open(const struct request *request, struct error *err);
bool command_serve(const struct request *request, struct error *err);
bool command_options(const struct request *request, struct error *err);
