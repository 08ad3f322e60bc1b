// Spells an HTTP request as a command line, from the same tables that the command line is read
// with.
#pragma once

#include "server/http/http.h"

// For `spell_command`. The server's context is its own `struct arguments`.
enum outcome http_spell_command(const struct http_server *server, const char *name,
                                const parameter_array *parameters, struct command_line *line,
                                text_array *operands, struct error *err);
