// Redirects functions that cannot be interposed: an allocator that is linked into a module, and
// those that the user hooks. wire/patch_plan.h describes how the recorder finds them. On other CPUs
// than x86-64, nothing is patched.
#pragma once

#include "runtime/linux/modules/module_record.h"

// Before patches_start(). The function of that name in libc or in a static program, if there is
// one, will jump to the hook, and `*next` will then run the original. The name must last.
void patches_replace(const char *name, void *hook, void **next);

// Once a recording by `memtrace record` has begun: patches the modules that are loaded, and from
// then on each new one. Returns whether the executable's own malloc is among the patches, or the
// trace has been told why not.
// Say if other modules' constructors may have run, and have got blocks from it.
bool patches_start(bool has_run_constructors);
// The patches only pass calls on from here on.
void patches_stop(void);
// Tells a forked child's recording what the parent's was told.
void patches_after_fork(void);

// These two are for the table of modules, which holds its lock. None of a new module's code has
// run.
void patches_add_module(const struct link_map *link);
void patches_remove_module(uintptr_t start_addr);

// Whether a patched allocator is the one that asks for memory.
bool patches_is_allocator_call(struct caller caller);
