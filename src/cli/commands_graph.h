// The commands on object graphs: MicroPython dumps and snapshots of native heaps.
#pragma once

#include "cli/commands.h"

extern const struct command_group GRAPH_COMMANDS;
