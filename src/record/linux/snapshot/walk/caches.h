// Finds the chunks that are marked as in use and yet are not the program's: those that wait in a
// fast bin or in a thread's cache, and the caches themselves.
#pragma once

#include "record/linux/snapshot/walk/walk_state.h"

// Sets their `is_allocators`. The walk's chunks must be in order of address.
bool caches_mark(struct walk *walk);
