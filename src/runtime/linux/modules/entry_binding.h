// Puts hooks in front of functions that the runtime does not define by name.
//
// To define them would tell every program that they exist. Instead the module that has one is made
// to give out the hook's address, so a program that probes for it gets the answer that it would
// have got anyway.
#pragma once

#include "runtime/hooks/entry_points.h"
#include "runtime/hooks/linux/hooks.h"

enum { ENTRY_MOST_IN_MODULE = 192 };

// Hooks those that the module defines, for all that is bound from now on. With `rebinds`, also for
// what other modules have bound, while the module's own calls go past the hooks. False if the
// system forbids it.
bool entry_points_hook(const struct link_map *module, const struct entry_point *const *entries,
                       size_t count, bool rebinds);
