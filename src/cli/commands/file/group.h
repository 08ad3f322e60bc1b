// The commands that turn one trace into another.
#pragma once

#include "cli/command.h"
#include "engine/answer.h"

extern const struct command_group FILE_COMMANDS;
extern const struct query TRIM_QUERY;

bool command_trim(const struct request *request, struct error *err);
bool command_import(const struct request *request, struct error *err);
bool command_resolve(const struct request *request, struct error *err);
bool command_generate(const struct request *request, struct error *err);
