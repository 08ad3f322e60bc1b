// What the runtime would have said of a process's modules, for a process that has no runtime.
#pragma once

#include "ingest/records/address_space.h"
#include "record/linux/snapshot/process/target.h"

// In the order in which they were loaded.
void found_modules_load(struct address_space *space, const struct target *target);

// An address in its executable, or 0.
uint64_t found_modules_executable_addr(const struct target *target);
