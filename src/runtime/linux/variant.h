// What differs between the runtime's two builds. The one that `memtrace record` preloads defines
// malloc and the rest itself. The one that programs link puts its hooks in place only when a
// recording starts, so that it costs nothing until then.
#pragma once

#include "runtime/linux/modules/loader.h"
#include "wire/compiler.h"

#ifdef MEMTRACE_PRELOAD
#define HOOK(name) name
#define HOOK_LINKAGE EXPORTED
#define VARIANT_IS_PRELOADED true
#else
#define HOOK(name) memtrace_hook_##name
#define HOOK_LINKAGE INTERNAL
#define VARIANT_IS_PRELOADED false
#endif

// Finds the functions behind the hooks, and joins a recorder if there is one. Later calls do
// nothing.
void variant_start(void);

// The definition that a hook stands in front of.
struct definition variant_find_next(const char *name, void *hook);
// For a hook that has none.
void variant_withdraw(const char *name);

// Before a recording that the program starts. Returns whether calls of malloc reach the hooks.
bool variant_install_hooks(bool wants_malloc);
// Gives the program back the functions that it had. A call that is under way still gets through.
void variant_remove_hooks(void);
