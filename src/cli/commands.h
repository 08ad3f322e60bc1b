// All the commands, in the groups that dispatch and help both read.
#pragma once

#include "cli/command.h"

extern const struct command_group *const COMMAND_GROUPS[]; // Ends with NULL.

// Counts through all groups. NULL past the last.
const struct command *command_at(size_t index);
const struct command *command_find(const char *name, struct error *err);
