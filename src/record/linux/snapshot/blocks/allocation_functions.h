// Says which function made each block of a snapshot: malloc, calloc, operator new[]... A stack
// starts at that function's caller, but LeakSanitizer's suppressions also match its name.
#pragma once

#include "record/linux/snapshot/blocks/block_index.h"

void allocation_functions_add(struct snapshot *snapshot, const struct block_index *index,
                              const struct root_map *roots, const struct hints *hints);
