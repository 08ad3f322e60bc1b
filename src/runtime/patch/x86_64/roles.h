// Tells each site of a module what it records.
#pragma once

#include "runtime/patch/x86_64/site.h"

// `is_late` if the module's heaps may have blocks already.
void roles_assign(struct patched_module *module, const struct patch_plan *plan, bool is_late);
// As the module goes.
void roles_withdraw(const struct patched_module *module);
