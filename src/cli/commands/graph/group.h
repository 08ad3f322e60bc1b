// The commands on object graphs: MicroPython dumps and snapshots of native heaps.
#pragma once

#include "cli/commands.h"

extern const struct command_group GRAPH_COMMANDS;

bool command_objects(const struct arguments *arguments, struct error *err);
bool command_why(const struct arguments *arguments, struct error *err);
bool command_retained(const struct arguments *arguments, struct error *err);

// `diff A B` when its operands are dumps. Reads --by (class and holder), --top, --depth, --under,
// --sort, --json and --dump, which may be given twice: for A, then for B.
bool command_diff_dumps(const struct arguments *arguments, struct error *err);
