// Puts a plan's code into the process.
#pragma once

#include "runtime/linux/modules/module_record.h"
#include "runtime/patch/x86_64/site.h"

// Maps the sites and their code within a jump's reach of the module, and fills in what does not
// depend on their roles. NULL if there is no room, or if the system forbids new code.
struct patched_module *placement_create(const struct patch_plan *plan,
                                        const struct module_layout *layout, bool is_executable);

// No other thread may be running the module's code. False if the system forbids it.
bool placement_write_jumps(const struct patched_module *module, const struct patch_plan *plan);

// Where the jump at a function's start leads, or 0.
uintptr_t placement_jump_target(uintptr_t function_addr);
