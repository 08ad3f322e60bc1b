// Fills a request from a command line.
#pragma once

#include "cli/command.h"

// `words` follow the command's name, and end with NULL. So do the request's operands, which borrow
// them. Call request_free() whatever this returns.
bool arguments_parse(struct request *request, const struct command *command, char **words,
                     struct error *err);
