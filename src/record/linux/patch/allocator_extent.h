// Where the code of an executable's own allocator lies, among the program's. A thread that has no
// frame in there is not in the middle of a call of it.
#pragma once

#include "base/containers/range_index.h"

// Adds, in the file's own addresses, each function that is named like an allocator's, and all that
// those jump to in the place of returning. That is more than the allocator, which does no harm.
// False if the file cannot be read.
bool allocator_extent_find(struct range_index *extent, const char *path);
