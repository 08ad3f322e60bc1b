// Files for a test, in a directory that is removed when the process exits.
#pragma once

#include "base/bytes.h"

// Lasts until the process exits.
const char *scratch_path(const char *name);

// The caller frees the array.
byte_array scratch_read(const char *path);
void scratch_write(const char *path, const void *data, size_t size);
