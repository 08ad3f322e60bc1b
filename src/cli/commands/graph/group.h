// The commands on object graphs: MicroPython dumps and snapshots of native heaps.
#pragma once

#include "cli/command.h"

extern const struct command_group GRAPH_COMMANDS;

bool command_leaks(const struct request *request, struct error *err);
bool command_objects(const struct request *request, struct error *err);
bool command_why(const struct request *request, struct error *err);
bool command_retained(const struct request *request, struct error *err);
