// A command: what it takes, what help says of it, and the function that does it.
#pragma once

#include "engine/request/request.h"

enum {
    EXIT_USAGE = 2,
    EXIT_OWN_FAILURE = 125, // Of a command that otherwise passes on a program's status.
};

struct command {
    const struct syntax *syntax;
    const char *summary;
    const char *description;
    const char *examples;    // One to a line.
    bool takes_command_line; // Its flags end at the first operand, which names a program.
    // A command either does something that can fail...
    bool (*act)(const struct request *request, struct error *err);
    // ...or reports its own errors, and returns its exit status.
    int (*run)(const struct request *request);
};

struct command_group {
    const char *title;
    const struct command *commands;
    size_t count;
};
