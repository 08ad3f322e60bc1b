// The commands that compare traces, gate on them, or write them for other tools.
#pragma once

#include "cli/command.h"

extern const struct command_group SHARING_COMMANDS;

bool command_diff(const struct request *request, struct error *err);
int command_check(const struct request *request);
bool command_export(const struct request *request, struct error *err);
