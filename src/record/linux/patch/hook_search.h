// Finds the functions that hooks name in a module, and plans their patches.
#pragma once

#include "base/text/suggest.h"
#include "record/hook_list.h"
#include "record/linux/patch/planner.h"
#include "symbols/demangle.h"

// Returns whether the module has the function. A thread needs DEMANGLE_STACK_BYTES for it.
bool hook_search(struct planner *planner, const struct hook *hook);
// Those that need no flag: GLib's slices.
void hook_search_built_in(struct planner *planner);

// Considers the module's functions, and keeps the names that are taken in `names`.
struct strings;
void hook_search_near(const struct module_code *code, struct suggestions *near,
                      struct strings *names);
