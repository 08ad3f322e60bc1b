// The commands that turn one trace into another.
#pragma once

#include "cli/commands.h"

extern const struct command_group FILE_COMMANDS;

bool command_trim(struct query *query, struct error *err);
bool command_import(const struct arguments *arguments, struct error *err);
bool command_resolve(const struct arguments *arguments, struct error *err);
bool command_generate(const struct arguments *arguments, struct error *err);
