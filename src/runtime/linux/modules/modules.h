// The table behind runtime/modules.h, and where each module's unwind information is.
//
// A hook cannot wait for dlopen() to return, since that finds libraries by who called it. But the
// loader allocates or frees after each change to its list, before new code runs or an address is
// reused, and those calls bring the table up to date. Lookups take no lock, and need no
// _dl_find_object().
#pragma once

#include "runtime/linux/modules/segments.h"
#include "runtime/modules.h"

void modules_after_fork(void);

// Of the module that holds `pc`. Outside every module there are none.
struct segments modules_segments_at(uintptr_t pc);
