// The commands that compare traces, gate on them, or write them for other tools.
#pragma once

#include "cli/commands.h"

extern const struct command_group SHARING_COMMANDS;

bool command_diff(const struct arguments *arguments, struct error *err);
int command_check(const struct arguments *arguments);
bool command_export(const struct arguments *arguments, struct error *err);
