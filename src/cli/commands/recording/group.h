// The commands that make a recording, or act on one that runs.
#pragma once

#include "cli/command.h"

extern const struct command_group RECORDING_COMMANDS;

int command_record(const struct request *request);
bool command_mark(const struct request *request, struct error *err);
bool command_pause(const struct request *request, struct error *err);
bool command_resume(const struct request *request, struct error *err);
bool command_snapshot(const struct request *request, struct error *err);
