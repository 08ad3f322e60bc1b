// glibc's second names for its allocator, such as __libc_malloc. jemalloc, tcmalloc and mimalloc
// may define them too.
//
// A wrapper around malloc passes its calls on through them, and those are recorded already. So they
// are hooked only in a process that has no wrapper.
#pragma once

#include "runtime/linux/modules/loader.h"

// If the module's own calls of one of them go unrecorded, that one's name. Otherwise NULL.
const char *hooks_libc_aliases_missed(const struct link_map *module);
