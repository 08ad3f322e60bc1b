// The life of a resident: a server's child that answers query after query. See
// server/workers/residents.h.
#pragma once

#include "cli/arguments.h"

// Whether these are the arguments with which a server starts one.
bool resident_is_meant(const struct arguments *arguments);
void resident_serve(void);
