// The table behind runtime/modules.h, and where each module's unwind information is.
//
// A hook cannot wait for dlopen() to return, since that finds libraries by who called it. But the
// loader allocates or frees after each change to its list, before new code runs or an address is
// reused, and those calls bring the table up to date. Lookups take no lock, and need no
// _dl_find_object().
//
// musl's loader makes no such calls, and does not care who called it. There the hook of dlopen()
// waits, and meanwhile every heap call looks for new modules, since their constructors run then.
#pragma once

#include "runtime/linux/modules/segments.h"
#include "runtime/modules.h"

void modules_after_fork(void);

// The function runs with the table locked, and may call modules_each().
void modules_while_fixed(void (*function)(void));
void modules_each(void (*visit)(const struct link_map *link));

// Around a call of musl's dlopen().
void modules_begin_loading(void);
void modules_end_loading(void);

// Of the module that holds `pc`. Outside every module there are none.
struct segments modules_segments_at(uintptr_t pc);
