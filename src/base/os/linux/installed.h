// Finds the files that come with the executable.
#pragma once

#include "base/error.h"

// Beside it, as in a build, or where they are installed under its prefix. The caller frees the
// path.
char *installed_file_find(const char *name, struct error *err);
