// The commands, in groups that dispatch, help and the HTTP API all read.
#pragma once

#include "cli/arguments.h"

enum { EXIT_USAGE = 2 };

struct query;

struct command {
    const char *name;
    const char *operands;
    size_t least_operands, most_operands;
    const char *summary;
    const char *description;
    const char *examples; // One to a line.
    option_set options;
    // A command either runs by itself and returns its exit status...
    int (*run)(const struct arguments *arguments);
    // ...or does something that can fail...
    bool (*act)(const struct arguments *arguments, struct error *err);
    // ...or answers a question about the trace that its first operand names.
    bool (*answer)(struct query *query, struct error *err);
    bool checks_whole_file;
    bool needs_every_block; // So a sample will not do.
};

struct command_group {
    const char *title;
    const struct command *commands;
    size_t count;
};

extern const struct command_group *const COMMAND_GROUPS[]; // Ends with NULL.

// Counts through all groups. NULL past the last.
const struct command *command_at(size_t index);
