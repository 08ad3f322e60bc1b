// The blocks of hooks_local.c that have been recorded, by the handle that the program has for each.
// It takes no lock: the program's own synchronisation orders the calls for any one handle.
#pragma once

#include "wire/compiler.h"

#include <stdbool.h>

// The handle must not be known. False when there is no memory.
bool known_blocks_add(uintptr_t handle, uintptr_t address);
// Forgets it, and returns its address, or 0 if it is not known.
uintptr_t known_blocks_take(uintptr_t handle);
