// Decides which mappings may hold pointers in pages that are not in the process's page table.
#pragma once

#include "record/linux/snapshot/process/memory_areas.h"

// Sets each area's `absent_pages`. Returns how many bytes would have to be read and cannot be.
uint64_t absent_pages_locate(struct memory_areas *areas, uint64_t run_started_unix_ns);
