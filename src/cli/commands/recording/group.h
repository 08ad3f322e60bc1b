// The commands that make a recording, or act on one that runs.
#pragma once

#include "cli/commands.h"

extern const struct command_group RECORDING_COMMANDS;

int command_record(const struct arguments *arguments);
bool command_mark(const struct arguments *arguments, struct error *err);
bool command_pause(const struct arguments *arguments, struct error *err);
bool command_resume(const struct arguments *arguments, struct error *err);
bool command_snapshot(const struct arguments *arguments, struct error *err);
